package mailbox

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"agenticmail/internal/config"
)

func TestARefusedSecondGreetingIsTheConnectionsFault(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	go func() {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "220 strict\r\n")
		for lines, greeted := bufio.NewScanner(conn), false; lines.Scan(); greeted = true {
			if greeted && (strings.HasPrefix(lines.Text(), "EHLO") || strings.HasPrefix(lines.Text(), "HELO")) {
				fmt.Fprint(conn, "503 Duplicate HELO/EHLO\r\n")
			} else {
				fmt.Fprint(conn, "250 ok\r\n")
			}
		}
	}()
	sub, err := signIn(t.Context(), config.Mailbox{SMTP: "smtp+insecure://" + l.Addr().String(), PasswordCommand: "echo x"}, time.Minute, openSubmission)
	if err != nil {
		t.Fatal(err)
	}
	defer sub.Close()
	if err := sub.reset(); !refused(err) {
		t.Errorf("the reset gave %v, so the next mail would be charged with the refusal", err)
	}
}

package mailbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/text/textfile"
)

// commandTimeout leaves time to unlock a keychain or refresh a token.
const commandTimeout = time.Minute

// signIn opens a connection with a mailbox's secret. A kept token may have been
// ended before its time, so one that is rejected is refreshed and tried once more.
func signIn[Conn any](ctx context.Context, box config.Mailbox, timeout time.Duration, open func(context.Context, config.Mailbox, string, time.Duration) (*Conn, error)) (*Conn, error) {
	secret, err := readSecret(ctx, box)
	if err != nil {
		return nil, err
	}
	conn, err := open(ctx, box, secret, timeout)
	if _, rejected := errors.AsType[badSecret](err); !rejected || box.ClientID == "" {
		return conn, err
	}
	if secret, err = accessToken(ctx, box, secret); err != nil {
		return nil, err
	}
	return open(ctx, box, secret, timeout)
}

// readSecret gives a mailbox's password or token. It is read anew for each
// connection, since tokens expire and passwords are changed.
func readSecret(ctx context.Context, box config.Mailbox) (string, error) {
	var data []byte
	var source string
	var err error
	switch {
	case box.ClientID != "":
		return accessToken(ctx, box, "")
	case box.PasswordEnv != "":
		source, data = "the variable "+box.PasswordEnv, []byte(os.Getenv(box.PasswordEnv))
	case box.PasswordFile != "":
		source = box.PasswordFile
		data, err = os.ReadFile(box.PasswordFile)
	case box.PasswordCommand != "":
		source = "the output of password_command"
		data, err = output(ctx, box.PasswordCommand)
	default:
		source = "the output of token_command"
		data, err = output(ctx, box.TokenCommand)
	}
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return "", badSecret{fmt.Errorf("%w without %s: %w", errSignIn, source, err)}
	}
	// Password managers print notes below the first line.
	secret, _, _ := strings.Cut(strings.TrimSpace(string(data)), "\n")
	if secret == "" {
		return "", badSecret{fmt.Errorf("%w: %s is empty or not set", errSignIn, source)}
	}
	return strings.TrimSpace(secret), nil
}

func output(ctx context.Context, command string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	data, err := cmd.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) { // it may have started an agent that lives on
		return nil, fmt.Errorf("%w: %.300s", cmp.Or(ctx.Err(), err), cmp.Or(strings.TrimSpace(stderr.String()), "it gave no reason"))
	}
	return data, nil
}

// xoauth2 is the SASL mechanism by which Google and Microsoft take an access token.
type xoauth2 struct{ user, token string }

func (x xoauth2) Start() (mechanism string, response []byte, err error) {
	return "XOAUTH2", []byte("user=" + x.user + "\x01auth=Bearer " + x.token + "\x01\x01"), nil
}

// Next acknowledges the only challenge there is, an error, so that the refusal follows.
func (xoauth2) Next([]byte) ([]byte, error) { return []byte{}, nil }

package trials

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/tidwall/gjson"

	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

// userActions are what a user does in Thunderbird's windows.
//
//go:embed thunderbird.js
var userActions string

// thunderbird is the program on a virtual screen, steered through its Marionette port.
type thunderbird struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func startThunderbird(t *testing.T, r *rig.Rig) *thunderbird {
	profile := filepath.Join(r.Dir, "thunderbird")
	must(t, os.Mkdir(profile, 0o700))
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(`
user_pref("network.manage-offline-status", false);
user_pref("offline.autoDetect", false);
user_pref("mail.provider.suppress_dialog_on_startup", true);
user_pref("mail.shell.checkDefaultClient", false);
user_pref("mailnews.start_page.enabled", false);
user_pref("mail.compose.attachment_reminder", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
`), 0o600))
	// The display and the port are free, since the namespace is new. The screen's socket is in its network alone.
	background(t, exec.Command(need.Program(t, "Xvfb"), ":1", "-nolock", "-nolisten", "unix", "-screen", "0", "1280x900x24"))
	dial := func(network, address string) (conn net.Conn) {
		r.Until(address+" listens", func() bool {
			conn, _ = net.Dial(network, address)
			return conn != nil
		})
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	dial("unix", "@/tmp/.X11-unix/X1")
	program := exec.Command(need.Program(t, "thunderbird"), "--no-remote", "--profile", profile, "--marionette", "--remote-allow-system-access")
	program.Env = []string{"HOME=" + r.Dir, "PATH=/usr/bin:/bin", "DISPLAY=:1", "LANG=C.UTF-8"}
	background(t, program)
	tb := &thunderbird{t: t, conn: dial("tcp", "127.0.0.1:2828")}
	tb.replies = bufio.NewReader(tb.conn)
	tb.read()
	tb.call("WebDriver:NewSession", map[string]any{"timeouts": map[string]int64{"script": rig.Patience.Milliseconds()}})
	tb.call("Marionette:SetContext", map[string]string{"value": "chrome"})
	return tb
}

func (tb *thunderbird) read() gjson.Result {
	tb.t.Helper()
	must(tb.t, tb.conn.SetDeadline(time.Now().Add(2*rig.Patience)))
	var size int
	_, err := fmt.Fscanf(tb.replies, "%d:", &size)
	must(tb.t, err)
	data := make([]byte, size)
	_, err = io.ReadFull(tb.replies, data)
	must(tb.t, err)
	return gjson.ParseBytes(data)
}

func (tb *thunderbird) call(command string, params any) gjson.Result {
	tb.t.Helper()
	data, err := json.Marshal([]any{0, 1, command, params})
	must(tb.t, err)
	_, err = fmt.Fprintf(tb.conn, "%d:%s", len(data), data)
	must(tb.t, err)
	reply := tb.read()
	if failure := reply.Get("2"); failure.IsObject() {
		tb.t.Fatalf("Thunderbird: %s\n%s", failure.Get("message"), failure.Get("stacktrace"))
	}
	return reply.Get("3.value")
}

// do runs one of the user's actions.
func (tb *thunderbird) do(action string, args ...any) gjson.Result {
	tb.t.Helper()
	return tb.call("WebDriver:ExecuteScript", map[string]any{"script": userActions + "return " + action + "(...arguments);", "args": args, "sandbox": "system"})
}

func TestThunderbird(t *testing.T) {
	if !isolate(t) {
		return
	}
	r := rig.Start(t, rig.Options{StandIn: true, Script: func(r model.Request) model.Reply {
		switch {
		case strings.Contains(r.Prompt, "Und morgen?"):
			return model.Say("Morgen **regnet** es.")
		case len(r.Results) == 0:
			return model.Shell("echo $((6 * 7)) >weather.txt")
		default:
			return model.Say("Es ist **schön**. ☀")
		}
	}})
	r.Run("account", "add", "coder", "--host", "codex", "--repo", r.Repo("shop", "README", "A shop.\n"))
	login := rig.JSON[accounts.Credentials](r, "account", "password", "operator")
	tb := startThunderbird(t, r)
	tb.do("addAccount", login.IMAP, login.SMTP, login.Username, login.Password)

	attachment := filepath.Join(r.Dir, "notes.txt")
	must(t, os.WriteFile(attachment, []byte("Some notes.\n"), 0o600))
	tb.do("write", "coder@localhost", "Grüße", "Wie ist das Wetter? ☂", attachment)
	// Nobody presses Get Messages: the answers come by IDLE.
	first := tb.do("read", 1)
	wantEqual(t, "the subject", first.Get("subject").Str, "Re: Grüße")
	wantContains(t, "the answer on the screen", first.Get("text").Str, "Es ist schön. ☀")
	wantContains(t, "its diff", first.Get("text").Str, "+42")
	wantContains(t, "its attachments", first.Get("attachments").Raw, ".patch")
	wantContains(t, "the prompt", r.Model.Requests()[0].Prompt, "Wie ist das Wetter? ☂")
	wantContains(t, "the prompt", r.Model.Requests()[0].Prompt, "notes.txt")

	tb.do("reply", "Und morgen?")
	second := tb.do("read", 2)
	wantContains(t, "the second answer", second.Get("text").Str, "Morgen regnet es.")
	wantEqual(t, "its thread", second.Get("thread").Int(), first.Get("thread").Int())
	requests := r.Model.Requests()
	wantEqual(t, "the quoted answer is in the prompt", strings.Contains(requests[len(requests)-1].Prompt, "Es ist"), false)

	tb.do("reply", "/merge")
	wantContains(t, "the answer to /merge", tb.do("read", 3).Get("text").Str, "Merged agenticmail/coder")

	tb.do("tidyUp", "Entwürfe ☂")
	client, err := imapclient.DialInsecure(login.IMAP, nil)
	must(t, err)
	defer client.Close()
	must(t, client.Login(login.Username, login.Password).Wait())
	for folder, want := range map[string]uint32{"INBOX": 1, "Sent": 3, "Trash": 1, "Entwürfe ☂": 1} {
		r.Until(fmt.Sprintf("%s has %d read mails", folder, want), func() bool {
			status, err := client.Status(folder, &imap.StatusOptions{NumMessages: true, NumUnseen: true}).Wait()
			return err == nil && *status.NumMessages == want && *status.NumUnseen == 0
		})
	}
	folders, err := client.List("", "*", nil).Collect()
	must(t, err)
	var names []string
	for _, folder := range folders {
		names = append(names, folder.Mailbox)
	}
	slices.Sort(names)
	wantEqual(t, "the folders", strings.Join(names, ", "), "Archive, Drafts, Entwürfe ☂, INBOX, Sent, Trash")
}

package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/cookiejar"
	"strings"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-smtp"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/credentials"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/tools"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

const (
	crowd = 40
	// largeFile makes a mail of 24 MiB.
	largeFile = 24 << 20 * 57 / 78
)

func largeText() string { return strings.Repeat(strings.Repeat("text ", 14)+"\r\n", 24<<20/72) }

func largeLoads() []load {
	return []load{
		{name: "40 mails of 24 MiB, SMTP and their turns", prepare: largeBySMTP},
		{name: "40 mails of 24 MiB, IMAP APPEND and FETCH", prepare: largeByIMAP},
		{name: "40 mails of 24 MiB, API in and out", prepare: largeByAPI},
		{name: "40 mails of 24 MiB, tools", prepare: largeByTools},
		oneTurn("a turn's send_email of 24 MiB", model.Tool("send_email", json.RawMessage(largeArguments())), model.Say("ok")),
		{name: "40 mails of 24 MiB, console", prepare: largeByConsole},
	}
}

func allAtOnce(do func(i int)) { rate(crowd, crowd, func(_, i int) { do(i) }) }

func largeBySMTP(r *rig.Rig) func() {
	text, clients, conns := []byte(largeText()), make([]*smtp.Client, crowd), make([]net.Conn, crowd)
	for i := range clients {
		r.Agent(fmt.Sprint("agent", i), "codex")
		r.Run("account", "add", fmt.Sprint("sender", i), "--human")
		clients[i], conns[i] = r.SMTPWithConn(fmt.Sprint("sender", i))
	}
	return func() {
		allAtOnce(func(i int) {
			from, to := fmt.Sprint("sender", i, "@localhost"), fmt.Sprint("agent", i, "@localhost")
			check(r.T, clients[i].Mail(from, nil))
			check(r.T, clients[i].Rcpt(to, nil))
			data, err := clients[i].Data()
			check(r.T, err)
			// The text has no dot to escape. Forty clients that looked for one would delay the probe inside this process.
			_, err = (&net.Buffers{[]byte("From: " + from + "\r\nTo: " + to + "\r\n\r\n"), text}).WriteTo(conns[i])
			check(r.T, errors.Join(err, data.Close()))
		})
		for i := range crowd {
			r.Until("the mail is answered", func() bool { return len(r.Inbox(fmt.Sprint("sender", i))) > 0 })
		}
	}
}

func largeByIMAP(r *rig.Rig) func() {
	raw, clients := []byte("Subject: Large\r\n\r\n"+largeText()), make([]*imapclient.Client, crowd)
	login := rig.Call(r, api.NewPassword, admin.Named{Name: "operator"})
	for i := range clients {
		client, err := imapclient.DialInsecure(login.IMAP, nil)
		check(r.T, err)
		r.T.Cleanup(func() { client.Close() })
		check(r.T, client.Login(login.Username, login.Password).Wait())
		clients[i] = client
	}
	return func() {
		allAtOnce(func(i int) {
			upload := clients[i].Append("Drafts", int64(len(raw)), nil)
			_, err := upload.Write(raw)
			check(r.T, err)
			check(r.T, upload.Close())
			_, err = upload.Wait()
			check(r.T, err)
		})
		allAtOnce(func(i int) {
			_, err := clients[i].Select("Drafts", nil).Wait()
			check(r.T, err)
			whole := &imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{{}}}
			check(r.T, clients[i].Fetch(imap.SeqSetNum(uint32(i+1)), whole).Close())
		})
	}
}

// exchange makes a request that must succeed, and gives the start of the response.
func exchange(t rig.T, client *http.Client, method, url, kind string, body []byte) string {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	check(t, err)
	request.Header.Set("Content-Type", kind)
	response, err := client.Do(request)
	check(t, err)
	defer response.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(response.Body, 500))
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %s %v %s", method, url, response.Status, err, start)
	}
	return string(start)
}

func asJSON(t rig.T, v any) []byte {
	data, err := json.Marshal(v)
	check(t, err)
	return data
}

const onSocket = "http://agenticmail" + api.Prefix

func largeByAPI(r *rig.Rig) func() {
	body := asJSON(r.T, mails.Draft{To: []string{"operator"}, Text: "A file.", Attachments: []mails.File{{Name: "file", Data: make([]byte, largeFile)}}})
	return func() {
		allAtOnce(func(int) { exchange(r.T, r.Client.HTTP, http.MethodPost, onSocket+"/mails", "application/json", body) })
		allAtOnce(func(i int) {
			exchange(r.T, r.Client.HTTP, http.MethodGet, fmt.Sprint(onSocket, "/inbox/", i+1, "/attachments"), "", nil)
		})
	}
}

func largeArguments() []byte {
	return fmt.Appendf(nil, `{"to":"operator","subject":"A file","attachments":[{"filename":"file","encoding":"base64","content":"%s"}]}`,
		base64.StdEncoding.EncodeToString(make([]byte, largeFile)))
}

func largeByTools(r *rig.Rig) func() {
	body := asJSON(r.T, tools.SessionCall{Host: "codex", Dir: r.Dir, Tool: "send_email", Arguments: largeArguments()})
	return func() {
		allAtOnce(func(int) {
			if result := exchange(r.T, r.Client.HTTP, http.MethodPost, onSocket+"/tools", "application/json", body); !strings.Contains(result, `"failed":false`) {
				r.T.Fatalf("send_email: %s", result)
			}
		})
	}
}

func largeByConsole(r *rig.Rig) func() {
	jar, _ := cookiejar.New(nil) // it has no error
	browser, link := &http.Client{Jar: jar}, rig.Call(r, api.NewLink, credentials.LinkQuery{})
	exchange(r.T, browser, http.MethodGet, link.URL, "", nil)
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	check(r.T, form.WriteField("to", "operator"))
	file, err := form.CreateFormFile("files", "file")
	check(r.T, err)
	_, err = file.Write(make([]byte, largeFile))
	check(r.T, err)
	check(r.T, form.Close())
	url := "http://" + rig.Call(r, api.Status, admin.None{}).HTTP + "/compose"
	return func() {
		allAtOnce(func(int) { exchange(r.T, browser, http.MethodPost, url, form.FormDataContentType(), body.Bytes()) })
	}
}

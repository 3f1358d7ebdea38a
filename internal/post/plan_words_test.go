package post

import (
	"testing"

	"agenticmail/internal/email"
)

func TestReadPlanReply(t *testing.T) {
	const (
		quoted  = "\n\nOn Monday, <me@home.test> wrote:\n> Task 2 (a):\n> > Write a\n> Reply yes to start it"
		outlook = "\n\n________________________________\nFrom: agenticmail <me@home.test>\nSent: Monday, 5 May 2025 10:00\nTo: Pia\nSubject: The plan\n\nTask 2 (a):\n> Write a\nIts check:\n> ls"
	)
	for want, texts := range map[word][]string{
		wordYes: {
			"Yes.", "\ufeffYES please\r\n", "Yes, looks good, thanks!", "LGTM", "yes" + quoted, "yes\n\nSent from my iPhone" + quoted, "Yes" + outlook,
			"Hi,\n\nOK, go ahead\n\nBest regards,\nPia Lund\nHead of Sales\n+45 12 34 56 78\npia@home.test", "yes\n-- \nwhatever a signature says",
			"On Monday, Bo wrote:\n> Task 2\n\nyes", "Looks good.\nGo ahead!", "Thanks!\n\nYes", "Yes\n\nThanks a lot,\nPia",
			"Yes\n\nSent from my iPhone\n\n> On 5 May 2025, at 10:00, agenticmail <me@home.test> wrote:\n> \n> \ufeffTask 2 (a):\n>> Write a",
			"Yes\n\nOn Mon, 5 May 2025 at 10:00, agenticmail <\nme@home.test> wrote:\n\n> Task 2 (a):\n\n-- \nwhatever a signature says",
			"OK\n\nVon meinem iPhone gesendet" + quoted, "OK\n\nEnvoyé de mon iPad" + quoted, "Yes\n\nGet Outlook for iOS<https://aka.ms/o0ukef>" + outlook,
			"Yes\n\nSent via the Samsung Galaxy S22 Ultra 5G, an AT&T 5G smartphone" + outlook,
			"Yes\n\nSent from Mail<https://go.microsoft.com/fwlink/?LinkId=550986> for Windows" + outlook,
		},
		wordNo:   {"no", "No, thanks." + quoted, "Cancel", "No\n\nPia"},
		wordStop: {"/stop", "/STOP" + quoted, "/stop\nI will write it myself."},
		wordChange: {
			"yes, but drop task 2", "Yes.\nDrop task 2.", "Yes\n\nSkip Docs", "Yes\nand write it in rust", "Yes\nLEAVE THE DOCS ALONE", "Yes\n测试也要写",
			"Yes\n\nThanks,\nPia\n\nPS: no new dependencies", "No, split task 2", "No problem, but hurry", "Why is task 3 needed?", "/api/login should stay",
			"Yes\n\nOn Monday, Bo wrote:\n> Task 2 (a):\n\nnot this one\n\n> Task 3 (b):",
			"OK\nbut drop this one:\n> Task 3 (b):", "Yes, but not this:\n> Task 3 (b):", "Yes\n\nSent from my iPhone\n\nbut drop task 2" + quoted,
			"Yes\n---\nleave the docs alone", "Yes\nPostgres Instead", "Yes\n2, 3", "OK\nbut not what the lead wrote:\n> Task 3", "Yes\nNo", "Yes\nsent mail must stay on the iPhone",
		},
		"": {"", "> yes", "Thanks!", "Yes?", "OK？", "Looks good\nGo ahead?", "/merge", "retry", outlook},
	} {
		for _, text := range texts {
			m, err := email.Parse([]byte("From: pia@home.test\r\nIn-Reply-To: <1@home.test>\r\nSubject: Re: The plan\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n" + text))
			if err != nil {
				t.Fatal(err)
			}
			if got := readPlanReply(m.Text); got != want {
				t.Errorf("%q is %q, want %q", text, got, want)
			}
		}
	}
}

package trials

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/door/api"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
	"agenticmail/personas"
)

// emulateArm64 has the kernel start arm64 programs in qemu, since the daemon
// starts itself as a supervisor. The table is the user namespace's own, and
// the machine's is not touched: before Linux 6.7 the mount is refused.
func emulateArm64(t *testing.T, program string) {
	qemu, table := need.Program(t, program), t.TempDir()
	if err := syscall.Mount("binfmt_misc", table, "binfmt_misc", 0, ""); err != nil {
		need.Missing(t, fmt.Errorf("a user namespace cannot have its own binfmt_misc: %w", err))
	}
	t.Cleanup(func() { must(t, syscall.Unmount(table, 0)) })
	// An ELF header's machine is at byte 18. P keeps the program's name.
	must(t, os.WriteFile(filepath.Join(table, "register"), []byte(`:arm64:M:18:\xb7\x00::`+qemu+":P"), 0))
}

func TestTheArm64Build(t *testing.T) {
	if !isolate(t) {
		return
	}
	root, err := clis.Root()
	must(t, err)
	must(t, os.MkdirAll(filepath.Join(root, "bin"), 0o777))
	must(t, syscall.Mount("tmpfs", filepath.Join(root, "bin"), "tmpfs", 0, "")) // other tests keep their binaries
	t.Setenv("GOARCH", "arm64")
	t.Setenv("CGO_ENABLED", "0")
	binary, err := elf.Open(rig.Binary(t, "agenticmail"))
	must(t, err)
	defer binary.Close()
	wantEqual(t, "the daemon's machine", binary.Machine, elf.EM_AARCH64)

	t.Run("says why an old qemu can run no turn", func(t *testing.T) {
		if version := run(t, exec.Command(need.Program(t, "qemu-aarch64"), "--version")); !strings.Contains(version, "version 7.") {
			t.Skip("this is for the qemu of Debian 12")
		}
		emulateArm64(t, "qemu-aarch64")
		r := rig.Start(t, rig.Options{StandIn: true})
		r.Send("assistant", "Hello")
		r.Until("a turn has ended", func() bool { return strings.Contains(r.Log(), "turn failed") })
		wantContains(t, "the log", r.Log(), "refuses PR_SET_CHILD_SUBREAPER")
	})

	// `make trials` takes a newer one from conda-forge, if it can.
	t.Setenv("PATH", filepath.Join(root, ".tools", "qemu", "bin")+":"+os.Getenv("PATH"))
	if _, err := exec.LookPath("qemu-execve-aarch64"); err == nil {
		emulateArm64(t, "qemu-execve-aarch64")
	} else {
		emulateArm64(t, "qemu-aarch64")
	}

	t.Run("answers mail on each real CLI", func(t *testing.T) {
		r := rig.Start(t, rig.Options{Script: model.Steps(model.Tool("list_agents", nil), model.Say("Done."))})
		for _, host := range rig.Hosts {
			r.Agent("on-"+host, host)
			wantContains(t, "the answer on "+host, r.Run("send", "on-"+host, "Who is there?", "--wait"), "Done.")
		}
		must(t, submit(r.SMTP("operator"), "smtp@trial", "And by SMTP?"))
		wantEqual(t, "the answer", r.Answer("operator", "smtp@trial").Text, "Done.")
		wantContains(t, "the search", r.Run("search", "SMTP"), "smtp@trial")
	})

	t.Run("tells a session of its mail", func(t *testing.T) {
		r := rig.Start(t, rig.Options{StandIn: true, Env: []string{"AGENTICMAIL_HOOK_TIMEOUT_MS=60000"}})
		rig.Call(r, api.AddAccount, accounts.NewAccount{Persona: personas.Persona{Name: "codex", Role: personas.BridgeRole}})
		r.Run("send", "codex", "The build is green.", "--subject", "Green")
		hook := r.Command("agenticmail-mail-hook", "--host", "codex")
		hook.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":"s","cwd":%q,"hook_event_name":"UserPromptSubmit","prompt":"Hello"}`, r.Dir))
		wantContains(t, "the hook's output", r.Exec(hook).Stdout, "Green")
	})

	t.Run("ends a killed daemon's processes", func(t *testing.T) {
		killed := make(chan struct{})
		r := rig.Start(t, rig.Options{StandIn: true, Script: func(r model.Request) model.Reply {
			if len(r.Results) == 0 && !strings.Contains(r.Prompt, "interrupted") {
				return model.Shell("env -i setsid sleep 98765 >/dev/null 2>&1 &")
			}
			holdIf(r, "Stray", killed)
			return model.Say("Done.")
		}})
		strays := func() bool { return exec.Command("pgrep", "-fx", "sleep 98765").Run() == nil }
		sent := r.Send("assistant", "Stray")
		r.Until("the process runs", strays)
		r.Kill()
		r.Until("the process has gone", func() bool { return !strays() })
		close(killed)
		r.Serve()
		wantEqual(t, "the answer", r.Answer("operator", sent.MessageID).Text, "Done.")
	})

	// Qemu makes the system calls as amd64, so the kernel cannot apply an arm64 filter. An interpreter does.
	t.Run("writes a sound seccomp filter", func(t *testing.T) {
		out := run(t, exec.Command("go", "test", "-count=1", "-v", "-run", "TheFilter", "agenticmail/hosts/internal/bubblewrap"))
		wantContains(t, "the test's output", out, "--- PASS: TestTheFilter")
	})
}

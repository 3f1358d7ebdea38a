package codex

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/testkit/need"
)

func TestMain(m *testing.M) {
	hosts.SuperviseIfAsked()
	os.Exit(m.Run())
}

func TestAProgramUnderACoverMayTidyUpWhenItIsStopped(t *testing.T) {
	if err := exec.Command(sameFiles[0], append(sameFiles[1:], "true")...).Run(); err != nil {
		need.Missing(t, err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	process, err := hosts.Start(ctx, sameFiles.around(hosts.Program{
		Path: "sh", Args: []string{"-c", `trap 'sleep 0.7; exit 7' TERM; echo ready; sleep 120 & wait`}, Env: []string{"PATH=/usr/bin:/bin"}, Dir: t.TempDir(),
	}))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(process.Stdout).ReadString('\n')
	stop()
	if exit := process.Wait(); !exit.Stopped || exit.Code != 7 {
		t.Errorf("exit = %+v, want that of its trap", exit)
	}
}

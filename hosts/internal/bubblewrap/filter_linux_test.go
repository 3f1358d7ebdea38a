package bubblewrap

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// An interpreter runs the filter here, so that this holds under an emulator too.
func TestTheFilterRefusesEveryWayToAUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "filter")
	if err := writeFilter(path); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path) // an empty program is refused below
	raw := make([]bpf.RawInstruction, len(data)/8)
	if _, err := binary.Decode(data, binary.NativeEndian, raw); err != nil {
		t.Fatal(err)
	}
	program, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	own := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	const allowed, refused = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ERRNO | int(unix.EPERM)
	for name, c := range map[string]struct {
		arch, call, first uint32
		want              int
	}{
		"a write":       {own, unix.SYS_WRITE, 1, allowed},
		"an IP socket":  {own, unix.SYS_SOCKET, unix.AF_INET, allowed},
		"a Unix socket": {own, unix.SYS_SOCKET, unix.AF_UNIX, refused},
		"io_uring":      {own, unix.SYS_IO_URING_SETUP, 1, refused},
		"32-bit x86":    {unix.AUDIT_ARCH_I386, unix.SYS_WRITE, 1, refused},
		"32-bit Arm":    {unix.AUDIT_ARCH_ARM, unix.SYS_WRITE, 1, refused},
	} {
		// The words of seccomp_data, in the order of bytes that this interpreter loads.
		call, _ := binary.Append(nil, binary.BigEndian, [16]uint32{0: c.call, 1: c.arch, 4: c.first})
		if got, err := vm.Run(call); got != c.want || err != nil {
			t.Errorf("%s: the filter gives %#x, %v; want %#x", name, got, err, c.want)
		}
	}
}

package clirun

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"agenticmail/hosts"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/text/textfile"
)

const (
	// ToolsServer is the MCP server through which a turn reaches the daemon.
	ToolsServer = "agenticmail_turn"
	// InstalledServer is the one that installers register. It can act as other
	// accounts, so no turn gets it.
	InstalledServer = "agenticmail"
	// ToolTimeout keeps a CLI from giving up on a tool that waits for mail.
	// The tools and the turn have shorter limits of their own.
	ToolTimeout = 24 * time.Hour
)

// Reject returns a failure that will not go away by itself.
func Reject(fix, format string, args ...any) error {
	return &hosts.Failure{Kind: hosts.Rejected, Message: fmt.Sprintf(format, args...), Fix: fix}
}

// Check refuses a turn that cannot run as asked, and returns the others in the
// form that the CLIs need: real paths, valid text, and Scratch among Hidden.
func Check(turn hosts.Turn) (hosts.Turn, error) {
	if !slices.Contains([]hosts.Access{hosts.ReadOnly, hosts.WorkspaceWrite, hosts.Full}, turn.Access) {
		return turn, Reject("Set the account's access to read-only, workspace-write or full.", "%q is not an access level", turn.Access)
	}
	if info, err := os.Stat(turn.Workspace); err != nil || !info.IsDir() {
		return turn, Reject("Make the folder, or give the account another workspace.", "the workspace %q is not a folder", turn.Workspace)
	}
	if _, err := os.Stat(turn.Scratch); err != nil {
		return turn, fmt.Errorf("the turn's scratch folder: %w", err)
	}
	// Both CLIs take anything else for a title, a file or a flag.
	if turn.Session != "" && uuid.Validate(turn.Session) != nil {
		return turn, &hosts.Failure{Kind: hosts.SessionLost, Message: fmt.Sprintf("%q is not a session id", turn.Session)}
	}

	r := fspath.Resolver{}
	turn.Workspace, turn.Scratch = r.Real(turn.Workspace), r.Real(turn.Scratch)
	turn.Hidden = realPaths(r, append([]string{turn.Scratch}, turn.Hidden...))
	turn.Readable, turn.Writable = realPaths(r, turn.Readable), realPaths(r, turn.Writable)
	for _, path := range slices.Concat(turn.Hidden, turn.Readable, turn.Writable) {
		// The CLIs would read it as a pattern, which does not match the path itself.
		if turn.Access != hosts.Full && strings.ContainsAny(path, `*?[]\`) {
			return turn, Reject(`Move it to a path without * ? [ ] or \.`, "the sandbox cannot be given a rule for %s", path)
		}
	}
	turn.MCP = slices.DeleteFunc(slices.Clone(turn.MCP), func(name string) bool { return name == InstalledServer || name == ToolsServer })
	turn.Prompt = strings.ToValidUTF8(turn.Prompt, "\uFFFD")
	turn.Instructions = strings.ToValidUTF8(turn.Instructions, "\uFFFD")
	return turn, nil
}

func realPaths(r fspath.Resolver, paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = r.Real(path)
	}
	return resolved
}

// ReadSettings returns one of the user's settings files, or nothing if it is absent.
func ReadSettings(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return textfile.Decode(data)
}

// Image is a picture in a format that the models take.
type Image struct {
	MediaType string
	Data      []byte
}

// maxImage is the most that stays under the services' 5 MiB once in base64.
const maxImage = 5 << 20 * 3 / 4

// Images loads the turn's images. One that a model would refuse is left out
// with a warning, because it would stay in the session and fail every later turn.
func (s *Stream) Images(turn hosts.Turn) []Image {
	var images []Image
	for _, path := range turn.Images {
		data, err := readVisible(turn, path, maxImage)
		mediaType, viewable := hosts.ImageType(data)
		if err == nil && !viewable {
			err = errors.New("it is not PNG, JPEG, GIF or WebP")
		}
		if err != nil {
			s.Emit(hosts.Warning, fmt.Sprintf("%s is not shown to the model: %v", filepath.Base(path), err))
			continue
		}
		images = append(images, Image{mediaType, data})
	}
	return images
}

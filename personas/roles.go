package personas

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The roles that the program itself gives out.
const (
	// DefaultRole is that of an agent that names none.
	DefaultRole = "assistant"
	// LeadRole splits a team's goal into tasks.
	LeadRole = "lead"
	// BridgeRole marks the inbox of a host's interactive sessions.
	BridgeRole = "bridge"
)

//go:embed roles/*.md
var builtIn embed.FS

// Roles returns every role by name: the built-in ones, and the .md and .toml
// files in dir, which need not exist. A file is the role of its own name, and
// has File set. What it leaves out comes from the built-in role that it replaces.
func Roles(dir string) (map[string]Persona, error) {
	roles, err := readRoles(builtIn, "roles", "")
	if err != nil || dir == "" {
		return roles, err
	}
	own, err := readRoles(os.DirFS(dir), ".", dir)
	if err != nil {
		return nil, err
	}
	for name, role := range own {
		roles[name] = role.Over(roles[name])
	}
	return roles, nil
}

// readRoles reads one folder of files. onDisk is its path, if it has one.
func readRoles(files fs.FS, folder, onDisk string) (map[string]Persona, error) {
	entries, err := fs.ReadDir(files, folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the roles in %s: %w", onDisk, err)
	}
	roles := map[string]Persona{}
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		// Editors and file managers leave hidden files beside the real ones.
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || fold(extension) != ".md" && fold(extension) != ".toml" {
			continue
		}
		path := filepath.Join(onDisk, entry.Name())
		name, err := ValidName(strings.TrimSuffix(entry.Name(), extension))
		if err != nil {
			return nil, fmt.Errorf("%s: a role is named after its file, and %w", path, err)
		}
		if other, taken := roles[name]; taken {
			return nil, fmt.Errorf("%s and %s are both the role %s; remove one", other.File, path, name)
		}
		data, err := fs.ReadFile(files, filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		role, err := Parse(path, data)
		if err != nil {
			return nil, err
		}
		role.Name, role.Role = name, name
		if onDisk != "" {
			role.File = path
		}
		roles[name] = role
	}
	return roles, nil
}

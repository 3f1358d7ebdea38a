package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"agenticmail/internal/sys/fspath"
)

// maxGrantEntries keeps a grant short enough for a person to read before they agree.
const maxGrantEntries = 20

// Resolve checks a grant that an agent asks for, and gives exactly what it would
// open: real paths, and the hosts that "go" and "npm" stand for.
func (m Machine) Resolve(ctx context.Context, asked Grant) (Grant, error) {
	if len(asked.Domains)+len(asked.Writable) > maxGrantEntries {
		return Grant{}, fmt.Errorf("ask for at most %d domains and folders", maxGrantEntries)
	}
	asked.Domains = slices.Clone(asked.Domains)
	for i, domain := range asked.Domains {
		asked.Domains[i] = strings.ToLower(strings.TrimSpace(domain))
	}
	if err := m.checkGrant(asked); err != nil {
		return Grant{}, err
	}
	g := Grant{Network: asked.Network}
	if spec := (Spec{Workspace: os.DevNull, Grant: asked}); len(asked.Domains) > 0 {
		g.Domains = networkOf(spec.Persona, asked, m.askTools(ctx, spec)).domains
	}
	paths, err := absolute("write", asked.Writable)
	if err != nil {
		return Grant{}, err
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return Grant{}, fmt.Errorf("%q is not a folder: ask for one that exists", path)
		}
		g.Writable = append(g.Writable, fspath.Real(path))
	}
	slices.Sort(g.Writable)
	if g.Writable = slices.Compact(g.Writable); !g.Network && len(g.Domains)+len(g.Writable) == 0 {
		return Grant{}, errors.New("that would open nothing: give network, domains or write")
	}
	return g, m.checkGrant(g)
}

// With adds a resolved grant to g. It leaves out a folder that has since been
// replaced by a link, which would open something that nobody agreed to.
func (g Grant) With(more Grant) Grant {
	unmoved := slices.DeleteFunc(slices.Clone(more.Writable), func(path string) bool { return fspath.Real(path) != path })
	return Grant{g.Network || more.Network, slices.Concat(g.Domains, more.Domains), slices.Concat(g.Writable, unmoved)}
}

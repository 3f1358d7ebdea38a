package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

// maxDescription is below what GitHub takes, and what one argument may hold.
const maxDescription = 60000

// PullRequest asks for a pushed branch to be merged into Base.
type PullRequest struct{ Remote, Base, Branch, Title, Body string }

// forge is a program that opens pull requests.
type forge struct {
	program string
	// home is the host that it serves by default, and hostVariable may name another.
	home, hostVariable string
	create, find       func(PullRequest) []string
}

// quickAction matches the start of a line that GitLab would run as the user's command, such as /merge.
var quickAction = regexp.MustCompile(`(?m)^/`)

var forges = []forge{
	{
		program: "gh", home: "github.com", hostVariable: "GH_HOST",
		create: func(p PullRequest) []string {
			return []string{"pr", "create", "--head", p.Branch, "--base", p.Base, "--title", p.Title, "--body", p.Body}
		},
		find: func(p PullRequest) []string {
			return []string{"pr", "list", "--head", p.Branch, "--base", p.Base, "--json", "url"}
		},
	},
	{
		program: "glab", home: "gitlab.com", hostVariable: "GITLAB_HOST",
		create: func(p PullRequest) []string {
			description := quickAction.ReplaceAllString(p.Body, `\/`) + "\n" // a lone "-" would open an editor
			return []string{"mr", "create", "--yes", "--source-branch", p.Branch, "--target-branch", p.Base, "--title", p.Title, "--description", description}
		},
		find: func(p PullRequest) []string {
			return []string{"mr", "list", "--source-branch", p.Branch, "--target-branch", p.Base, "--output", "json"}
		},
	},
}

// PullRequest opens a pull request, or finds the one that is open, and gives
// its link. The error is ErrNoForge if neither gh nor glab fits the remote.
func (r *Repo) PullRequest(ctx context.Context, p PullRequest) (link string, err error) {
	if p.Remote, err = r.Remote(p.Remote); err != nil {
		return "", err
	}
	p.Body = strings.ToValidUTF8(strings.ReplaceAll(p.Body[:min(len(p.Body), maxDescription)], "\x00", ""), "")
	// Either form may be the one with the host, where insteadOf rewrites it.
	rewritten, err := r.git.run(ctx, "remote", "get-url", "--", p.Remote)
	if err != nil {
		return "", err
	}
	for _, url := range []string{r.settings["remote."+p.Remote+".url"], rewritten} {
		host, project := splitRemote(url)
		for _, f := range forges {
			cli := r.git.with("GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "NO_PROMPT=1", "GLAB_CHECK_UPDATE=false", "NO_COLOR=1")
			if cli.program = f.program; host == "" || !f.serves(ctx, cli, host) {
				continue
			}
			if link, err = f.open(ctx, cli, "https://"+host+"/"+project, p); errors.Is(err, exec.ErrNotFound) {
				return "", problemf(ErrNoForge, "%s is not installed", f.program)
			}
			return link, err
		}
	}
	return "", problemf(ErrNoForge, "neither gh nor glab is signed in to the host of the remote %s", p.Remote)
}

// remoteURL matches scheme://user@host:port/project and user@host:project.
var remoteURL = regexp.MustCompile(`^(?:(?:https?|ssh|git)://(?:[^/]*@)?(\w[\w.-]*)(?::\d+)?/|(?:[^/:]*@)?(\w[\w.-]*):)([^/]+/.+?)(?:\.git)?/?$`)

// splitRemote gives nothing for a remote that is a folder.
func splitRemote(url string) (host, project string) {
	m := remoteURL.FindStringSubmatch(url)
	if m == nil {
		return "", ""
	}
	return strings.ToLower(m[1] + m[2]), m[3]
}

func (f forge) serves(ctx context.Context, cli command, host string) bool {
	for _, other := range forges {
		if host == other.home || host == cli.env.Get(other.hostVariable) {
			return other.program == f.program
		}
	}
	return cli.do(ctx, "auth", "status", "--hostname", host) == nil
}

var webLink = regexp.MustCompile(`(?m)^\s*(https?://\S+)\s*$`)

func (f forge) open(ctx context.Context, cli command, project string, p PullRequest) (string, error) {
	output, failure := cli.run(ctx, append(f.create(p), "--repo", project)...)
	if m := webLink.FindStringSubmatch(output); failure == nil && m != nil {
		return m[1], nil
	}
	// Both hosts refuse a second request for a branch.
	var open []struct {
		URL    string `json:"url"`
		WebURL string `json:"web_url"`
	}
	if list, err := cli.run(ctx, append(f.find(p), "--repo", project)...); err == nil && json.Unmarshal([]byte(list), &open) == nil && len(open) > 0 {
		return open[0].URL + open[0].WebURL, nil
	}
	if failure == nil {
		failure = fmt.Errorf("%s printed no link", f.program)
	}
	return "", failure
}

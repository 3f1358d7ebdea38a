package sandbox

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"agenticmail/hosts"
	"agenticmail/internal/sys/environ"
	"agenticmail/personas"
)

// Where the usual tools keep their credentials.
var (
	inUserFolder = []string{
		".ssh", ".gnupg", ".netrc", ".git-credentials", ".password-store", ".vault-token", ".pgpass",
		".aws", ".azure", ".oci", ".kube", ".docker/config.json", ".terraform.d/credentials.tfrc.json", ".fly/config.yml",
		".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml", ".local/share/keyrings",
	}
	inConfigFolder = []string{"gh", "hub", "glab-cli", "tea", "git/credentials", "github-copilot", "gcloud", "doctl", "hcloud", "rclone", "op"}
	namedByEnv     = []string{
		"GNUPGHOME", "NETRC", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG",
	}
	credentialEnv = []string{
		"SSH_AUTH_SOCK", "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN",
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AZURE_CLIENT_SECRET",
		"CLOUDFLARE_API_TOKEN", "DIGITALOCEAN_ACCESS_TOKEN", "VAULT_TOKEN", "NPM_TOKEN", "NODE_AUTH_TOKEN", "CARGO_REGISTRY_TOKEN",
	}
)

// credentials lists where the user's credentials may be, and adds the hosts'.
func (m Machine) credentials(hostSecrets []string) []string {
	user := m.env.Get("HOME")
	var paths []string
	for _, name := range inUserFolder {
		paths = append(paths, filepath.Join(user, name))
	}
	for _, name := range inConfigFolder {
		paths = append(paths, filepath.Join(user, ".config", name), filepath.Join(m.env.Get("XDG_CONFIG_HOME"), name))
	}
	for _, name := range namedByEnv {
		paths = append(paths, filepath.SplitList(m.env.Get(name))...)
	}
	paths = append(paths, filepath.Join(m.cargoHome(), "credentials.toml"))
	if _, secret := m.publicNpmrc(); secret {
		paths = append(paths, m.npmrc())
	}
	// People switch a credential off by naming /dev/null.
	return slices.DeleteFunc(append(paths, hostSecrets...), func(path string) bool { return !filepath.IsAbs(path) || path == os.DevNull })
}

// credentialsInEnv names the credentials in the daemon's environment that the account does not set itself.
func (m Machine) credentialsInEnv(p personas.Persona, hostSecrets []string) []string {
	return slices.DeleteFunc(slices.Concat(credentialEnv, hostSecrets), func(name string) bool {
		return !m.env.Has(name) || environ.List(p.Env).Has(name)
	})
}

func (m Machine) hostSecrets() (all hosts.Secrets) {
	for _, name := range slices.Sorted(maps.Keys(m.hosts)) {
		if keeper, ok := m.hosts[name].(hosts.SecretKeeper); ok {
			secrets := keeper.Secrets()
			all.Paths, all.Variables = append(all.Paths, secrets.Paths...), append(all.Variables, secrets.Variables...)
		}
	}
	return all
}

func (m Machine) cargoHome() string {
	return cmp.Or(m.env.Get("CARGO_HOME"), filepath.Join(m.env.Get("HOME"), ".cargo"))
}

func (m Machine) npmrc() string {
	return cmp.Or(m.env.Get("npm_config_userconfig"), m.env.Get("NPM_CONFIG_USERCONFIG"), filepath.Join(m.env.Get("HOME"), ".npmrc"))
}

var npmCredential = regexp.MustCompile(`(?im)^.*(_auth|_authToken|_password)\s*=.*$`)

// publicNpmrc gives the user's npm settings without their credentials, and whether there were any.
func (m Machine) publicNpmrc() (settings []byte, secret bool) {
	data, _ := os.ReadFile(m.npmrc()) // most people have none
	return npmCredential.ReplaceAll(data, nil), npmCredential.Match(data)
}

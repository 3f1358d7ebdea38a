// Package deploy holds the files that run the daemon under systemd, launchd,
// Compose and Kubernetes, and embeds those that `agenticmail service` fills in.
package deploy

import "embed"

// Templates are the systemd user unit and the launchd agent.
//
//go:embed systemd/*.tmpl launchd/*.tmpl
var Templates embed.FS

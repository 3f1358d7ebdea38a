package clirun

import (
	"agenticmail/hosts"
	"agenticmail/internal/text/lazy"
)

// SettingsFix is the advice for a request that the service refused for its settings.
const SettingsFix = "Check the account's model, effort and tier."

var (
	// badHistory matches the services' complaints about what a session holds.
	badHistory = lazy.Regexp(`(?i)encrypted.content|tool[_ ](use|result)|no tool (call|output) found|previous_response|` +
		`item with id|required (following|.reasoning.) item|thinking.{0,40}block|signature`)
	// badSetting matches their complaints about what the account chose.
	badSetting = lazy.Regexp(`(?i)model_not_found|(no such|unknown|invalid|unsupported) model|` +
		`model.{0,80}(not supported|does not exist|not found|not available)|effort|service.tier`)
)

// Refusal tells whose fault it is that the model's service refused a request as invalid.
func Refusal(message string) *hosts.Failure {
	switch {
	case badHistory().MatchString(message):
		return &hosts.Failure{Kind: hosts.SessionLost, Message: message}
	case badSetting().MatchString(message):
		return &hosts.Failure{Kind: hosts.Rejected, Message: message, Fix: SettingsFix}
	default:
		return &hosts.Failure{Kind: hosts.BadRequest, Message: message}
	}
}

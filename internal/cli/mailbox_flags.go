package cli

import (
	"cmp"
	"net/mail"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/config"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/home"
)

// mailboxFlags are the flags that describe a mailbox.
type mailboxFlags struct {
	config.Mailbox
	provider string
}

// bindServers defines the flags that every command has which may add a mailbox.
func (f *mailboxFlags) bindServers(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.provider, "provider", "", "the provider's `NAME`: one of "+strings.Join(mailbox.ProviderNames(), ", ")+", if the address does not tell")
	flags.StringVar(&f.Account, "account", "", "give the whole inbox to the account of this `NAME`, in place of plus-addresses")
	flags.StringVar(&f.IMAP, "imap", "", "the server's `URL`: imaps://HOST for TLS, imap://HOST for STARTTLS")
	flags.StringVar(&f.SMTP, "smtp", "", "the server's `URL`: smtps://HOST for TLS, smtp://HOST for STARTTLS")
	flags.StringVar(&f.Username, "username", "", "the user `NAME` for both servers (default: the address)")
	flags.StringVar(&f.AuthservID, "authserv-id", "", "the provider's `NAME` in its Authentication-Results header")
	flags.StringVar(&f.CAFile, "ca-file", "", "a PEM `FILE` by which to trust the servers")
	flags.StringVar(&f.Folder, "folder", "", "the `FOLDER` to watch (default: INBOX)")
	flags.StringVar(&f.ClientID, "client-id", "", "the `ID` of your app registration, for Microsoft's sign-in")
	flags.StringVar(&f.Tenant, "tenant", "", "the `ID` or domain of your directory at Microsoft (default: the address's domain, or consumers for Outlook.com)")
	flags.StringVar(&f.Authority, "authority", "", "the OAuth server's `URL` (default: Microsoft's)")
}

// bind also defines the other sources of a secret.
func (f *mailboxFlags) bind(cmd *cobra.Command) {
	f.bindServers(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.PasswordEnv, "password-env", "", "the `VARIABLE` that holds the password")
	flags.StringVar(&f.PasswordFile, "password-file", "", "the `FILE` that holds the password (default: one in the home's private folder)")
	flags.StringVar(&f.PasswordCommand, "password-command", "", "a shell `COMMAND` that prints the password")
	flags.StringVar(&f.TokenCommand, "token-command", "", "a shell `COMMAND` that prints an OAuth access token")
	cmd.MarkFlagsMutuallyExclusive("password-env", "password-file", "password-command", "token-command", "client-id")
}

func bareAddress(typed string) (string, error) {
	parsed, err := mail.ParseAddress(typed)
	if err != nil {
		return "", usageError("%q is not a mail address, such as me@example.com", typed)
	}
	return strings.ToLower(parsed.Address), nil
}

// providerOf gives the provider that the flag names, or else the mailbox's own, or a zero one.
func (f *mailboxFlags) providerOf(box config.Mailbox) (mailbox.Provider, error) {
	if f.provider == "" {
		return mailbox.ProviderOf(box.Address), nil
	}
	provider, err := mailbox.ProviderNamed(f.provider)
	if err != nil {
		return provider, usageError("%w", err)
	}
	return provider, nil
}

// over lays the flags over a mailbox, which may have only its address. Its
// provider fills in what is still missing, apart from a secret.
func (f *mailboxFlags) over(box config.Mailbox) (config.Mailbox, error) {
	provider, err := f.providerOf(box)
	if err != nil {
		return box, err
	}
	if f.provider != "" {
		box.IMAP, box.SMTP, box.AuthservID = "", "", ""
	}
	box.IMAP, box.SMTP = cmp.Or(f.IMAP, box.IMAP, provider.IMAP), cmp.Or(f.SMTP, box.SMTP, provider.SMTP)
	box.AuthservID = cmp.Or(f.AuthservID, box.AuthservID, provider.AuthservID)
	box.Account, box.Username = cmp.Or(f.Account, box.Account), cmp.Or(f.Username, box.Username)
	box.CAFile, box.Folder = cmp.Or(f.CAFile, box.CAFile), cmp.Or(f.Folder, box.Folder)
	if f.SecretSource() != "" {
		box.PasswordEnv, box.PasswordFile, box.PasswordCommand = f.PasswordEnv, f.PasswordFile, f.PasswordCommand
		box.TokenCommand, box.ClientID = f.TokenCommand, f.ClientID
	}
	if box.ClientID == "" {
		box.Tenant, box.Authority, provider.Tenant = "", "", ""
	}
	box.Tenant, box.Authority = cmp.Or(f.Tenant, box.Tenant, provider.Tenant), cmp.Or(f.Authority, box.Authority)
	if box.IMAP == "" || box.SMTP == "" {
		return box, usageError("the servers of %s are not known: give --provider (%s), or --imap and --smtp", box.Address, strings.Join(mailbox.ProviderNames(), ", "))
	}
	if provider.OAuthOnly && !box.UsesToken() {
		return box, usageError("%s takes no passwords: sign in with `agenticmail mailbox login %s --client-id ID`, or give --token-command, with a command that prints an OAuth access token",
			provider.Name, box.Address)
	}
	// The config would read a relative path from the home.
	for _, path := range []*string{&box.PasswordFile, &box.CAFile} {
		if *path != "" && err == nil {
			*path, err = home.Resolve(*path, "")
		}
	}
	return box, err
}

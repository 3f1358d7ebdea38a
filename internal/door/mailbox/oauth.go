package mailbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"

	"agenticmail/internal/config"
	"agenticmail/internal/sys/atomicfile"
)

// oauthTimeout bounds one request to the OAuth server.
const oauthTimeout = 30 * time.Second

func application(box config.Mailbox) *oauth2.Config {
	base := box.Authority + "/" + box.Tenant + "/oauth2/v2.0/"
	return &oauth2.Config{
		ClientID: box.ClientID,
		Endpoint: oauth2.Endpoint{DeviceAuthURL: base + "devicecode", TokenURL: base + "token", AuthStyle: oauth2.AuthStyleInParams},
		Scopes:   []string{"https://outlook.office.com/IMAP.AccessAsUser.All", "https://outlook.office.com/SMTP.Send", "offline_access"},
	}
}

func withOAuthClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: oauthTimeout})
}

// Login is a device sign-in (RFC 8628) that waits for a person to enter Code at URL.
type Login struct {
	URL     string    `json:"url"`
	Code    string    `json:"code"`
	Expires time.Time `json:"expires,omitzero"`

	box    config.Mailbox
	device *oauth2.DeviceAuthResponse
}

// StartLogin begins a sign-in for a mailbox that has a client ID.
func StartLogin(ctx context.Context, box config.Mailbox) (Login, error) {
	device, err := application(box).DeviceAuth(withOAuthClient(ctx))
	if err != nil {
		return Login{}, failedLogin(box, err)
	}
	return Login{device.VerificationURI, device.UserCode, device.Expiry, box, device}, nil
}

// Wait returns once the person has signed in, and the token is kept. If the
// token does not open the mailbox, an earlier one stays.
func (l Login) Wait(ctx context.Context) error {
	token, err := application(l.box).DeviceAccessToken(withOAuthClient(ctx), l.device)
	if errors.Is(err, context.DeadlineExceeded) && time.Now().After(l.Expires) {
		return errors.New("the code was not entered in time: start the sign-in again")
	} else if err != nil {
		return failedLogin(l.box, err)
	}
	if token.RefreshToken == "" {
		return errors.New("the sign-in gave no refresh token: add the permission offline_access to the app registration")
	}
	// A browser is often signed in to another account. Any other fault is no reason to sign in twice.
	if f, err := openFolder(ctx, l.box, token.AccessToken, checkTimeout); err == nil {
		f.Close()
	} else if errors.Is(err, errSignIn) {
		return fmt.Errorf("the sign-in was not kept, since it does not open the mailbox: %w", err)
	}
	unlock, err := lockToken(ctx, l.box)
	if err != nil {
		return err
	}
	defer unlock()
	return saveToken(l.box, token)
}

// failedLogin gives the cure for what the OAuth server answered to a sign-in.
func failedLogin(box config.Mailbox, err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("cannot reach %s: %w", box.Authority, err)
	}
	cure := "check the client ID, and the tenant, which is " + box.Tenant
	switch refusal.ErrorCode {
	case "authorization_declined", "access_denied":
		cure = "start it again, and accept; an organisation may need its admin's consent"
	case "expired_token", "code_expired":
		cure = "start it again, and enter the code sooner"
	case "invalid_client":
		cure = `turn on "Allow public client flows" in the app registration, and check the client ID`
	}
	return fmt.Errorf("the sign-in was refused (%s): %s", reason(refusal), cure)
}

// reason leaves out the lines of trace ids that follow Microsoft's own.
func reason(refusal *oauth2.RetrieveError) string {
	first, _, _ := strings.Cut(refusal.ErrorDescription, "\n")
	return fmt.Sprintf("%.300s", cmp.Or(strings.TrimSpace(first), refusal.ErrorCode, refusal.Response.Status))
}

// accessToken gives a mailbox's kept token. It refreshes one that has expired,
// or that is the one which a mail server has just rejected.
func accessToken(ctx context.Context, box config.Mailbox, rejected string) (string, error) {
	unlock, err := lockToken(ctx, box)
	if err != nil {
		return "", err
	}
	defer unlock()
	again := "run `agenticmail mailbox login " + box.Address + "`"
	token := new(oauth2.Token)
	data, err := os.ReadFile(box.TokenFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", badSecret{fmt.Errorf("%w: this machine has no sign-in for %s yet; %s", errSignIn, box.Address, again)}
	} else if err != nil || json.Unmarshal(data, token) != nil || token.RefreshToken == "" {
		return "", badSecret{fmt.Errorf("%w: no token can be read from %s; %s", errSignIn, box.TokenFile, again)}
	}
	if token.Valid() && token.AccessToken != rejected {
		return token.AccessToken, nil
	}
	// A refresh is seen through, since its answer may hold the only refresh token that still works.
	token, err = application(box).TokenSource(withOAuthClient(context.WithoutCancel(ctx)), &oauth2.Token{RefreshToken: token.RefreshToken}).Token()
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		return token.AccessToken, saveToken(box, token)
	case !answered:
		return "", fmt.Errorf("cannot reach %s to refresh the token: %w", box.Authority, err)
	case refusal.ErrorCode == "", refusal.ErrorCode == "temporarily_unavailable",
		refusal.Response.StatusCode == http.StatusTooManyRequests, refusal.Response.StatusCode >= 500:
		return "", fmt.Errorf("%s cannot refresh the token for now (%s)", box.Authority, reason(refusal))
	default:
		return "", badSecret{fmt.Errorf("%w: the sign-in was revoked or has expired (%s); %s", errSignIn, reason(refusal), again)}
	}
}

// lockToken makes the watcher, the sender and the commands take turns, since a refresh replaces the refresh token.
func lockToken(ctx context.Context, box config.Mailbox) (unlock func(), err error) {
	lock := flock.New(box.TokenFile + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

func saveToken(box config.Mailbox, token *oauth2.Token) error {
	if err := atomicfile.WriteJSON(box.TokenFile, token); err != nil {
		return fmt.Errorf("cannot keep the token: %w", err)
	}
	return nil
}

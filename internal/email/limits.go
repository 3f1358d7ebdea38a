package email

import "fmt"

// The limits of one mail, for Parse and Compose alike.
const (
	MaxSize       = 25 << 20  // bytes, as sent
	MaxFiles      = 18 << 20  // bytes of files that surely fit in MaxSize, once encoded
	MaxRecipients = 100       // in To, Cc and Bcc together
	MaxDepth      = 20        // levels of MIME parts and attached mails
	MaxParts      = 500       // MIME parts
	MaxHeader     = 256 << 10 // bytes in one header block
)

// maxUnpacked bounds all that comes out of a mail's signed and TNEF parts. One
// may be inside another, and each is a copy.
const maxUnpacked = 2 * MaxSize

// limitUse is how much of the limits a mail has used.
type limitUse struct {
	parts, unpacked int
	// asSent leaves signed and TNEF parts closed.
	asSent bool
}

func (t *limitUse) unpack(size int) error {
	if t.unpacked += size; t.unpacked > maxUnpacked || size > MaxSize {
		return &LimitError{fmt.Sprintf("%d MiB in a signed or TNEF part, and %d MiB in all of them", MaxSize>>20, maxUnpacked>>20), "attach the innermost files directly"}
	}
	return nil
}

// LimitError refuses a mail that is past a limit.
type LimitError struct {
	// Limit names the limit with its value, and Cure says what the sender can do.
	Limit, Cure string
}

func (e *LimitError) Error() string {
	return "the mail is past the limit of " + e.Limit + ": " + e.Cure
}

var (
	errTooLarge          = &LimitError{fmt.Sprintf("%d MiB in size, or about %d MiB of files", MaxSize>>20, MaxFiles>>20), "send large files in several mails, or as a link or path"}
	errTooManyRecipients = &LimitError{fmt.Sprintf("%d recipients", MaxRecipients), "send it in several mails"}
	errTooDeep           = &LimitError{fmt.Sprintf("%d levels of MIME depth", MaxDepth), "attach the innermost mail or file directly"}
	errTooManyParts      = &LimitError{fmt.Sprintf("%d MIME parts", MaxParts), "put the attachments into one archive"}
	errHeaderTooLarge    = &LimitError{fmt.Sprintf("%d KiB in a header block", MaxHeader>>10), "shorten the header, or start a new thread"}
)

// CheckSize refuses a mail of that many bytes if it is past the limit.
func CheckSize(size int64) error {
	if size > MaxSize {
		return errTooLarge
	}
	return nil
}

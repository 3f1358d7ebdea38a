package email

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/emersion/go-msgauth/dkim"
	"golang.org/x/net/publicsuffix"
)

// These bound the work that a stranger's mail can cause.
const (
	maxSignatures      = 8
	maxSignatureLength = 8 << 10
	maxSignedFields    = 1000
)

// Verdict is what a mail's header shows about its sender. One that is neither
// Proved nor Failed came with no evidence either way.
type Verdict struct {
	Proved bool
	// Failed is set if a check spoke against the sender, or the header cannot be trusted to name one.
	Failed bool
	// Why is a sentence for the operator.
	Why string
}

// Authenticate reports whether a mail comes from the domain in its From. Either of two
// proofs will do, each for a domain of the same organisation as From (relaxed alignment, RFC 7489, 3.1):
//
//   - a pass in the top Authentication-Results field, if authservID wrote it;
//   - a DKIM signature that verifies, with its key from lookupTXT.
//
// An empty authservID trusts no field. Besides one server's name, it may be
// [Microsoft365], or "*.example.com" for a provider that writes a field for each
// check under several names. lookupTXT is called concurrently; nil skips DKIM.
// The only error is a temporary failure of DNS, after which to try again.
func Authenticate(raw []byte, authservID string, lookupTXT func(domain string) ([]string, error)) (Verdict, error) {
	raw = unwrap(raw)
	h, _, limit := splitHeader(raw)
	domain, doubt := authorDomain(h)
	if limit != nil {
		doubt = limit.Error()
	}
	if doubt != "" {
		return Verdict{Failed: true, Why: doubt}, nil
	}
	ok, whyResults := checkResults(h, strings.ToLower(strings.TrimSpace(authservID)), domain)
	if ok {
		return Verdict{Proved: true, Why: whyResults}, nil
	}
	v, err := checkSignatures(raw, h, domain, lookupTXT)
	if !v.Proved {
		v.Failed, v.Why = v.Failed || reportsFailure(h), v.Why+", and "+whyResults
	}
	v.Why = oneLine(v.Why)
	return v, err
}

// authorDomain returns the domain that has to be proved, or why none can be.
func authorDomain(h header) (domain, doubt string) {
	if h.broken {
		return "", "its header has a malformed line"
	}
	// A signature covers the last of two such fields, and readers take the first.
	for _, name := range []string{"From", "Reply-To", "To", "Cc", "Subject", "Message-ID", "In-Reply-To", "Content-Type", "Content-Transfer-Encoding"} {
		if len(h.all(name)) > 1 {
			return "", "it has more than one " + name + " header"
		}
	}
	m, from, ats := readHeader(h), h.get("From"), 0
	// Some clients repeat the address as its name, without quotes.
	if name, rest, ok := strings.Cut(from, "<"); ok && strings.EqualFold(strings.TrimSpace(name), m.From.Addr) {
		from = "<" + rest
	}
	balanced := scan(from, func(i int, quoted, comment bool) {
		if from[i] == '@' && !quoted && !comment {
			ats++
		}
	})
	if _, domain = splitAddr(m.From.Addr); m.Authors != 1 || ats != 1 || !balanced || domain == "" || !validAddr(m.From.Addr) {
		return "", "its From header does not hold exactly one address"
	}
	return domain, ""
}

// aligned reports whether two domains belong to one organisation.
func aligned(a, b string) bool {
	return a != "" && organisation(a) == organisation(b)
}

func organisation(domain string) string {
	domain = strings.TrimSuffix(strings.ToLower(domain), ".")
	// Each of Microsoft's tenants has a name under this one, which the list of public suffixes lacks.
	if registered, err := publicsuffix.EffectiveTLDPlusOne(domain); err == nil && registered != "onmicrosoft.com" {
		return registered
	}
	return domain
}

// checkSignatures leaves it to go-msgauth to refuse a signature that omits
// From, limits the body's length, uses SHA-1 or has expired.
func checkSignatures(raw []byte, h header, domain string, lookupTXT func(string) ([]string, error)) (verdict Verdict, err error) {
	verdict.Why = "it has no DKIM signature of " + domain
	signatures := h.all("DKIM-Signature")
	if len(signatures) == 0 || lookupTXT == nil {
		return verdict, nil
	}
	for _, s := range signatures {
		if len(s) > maxSignatureLength || len(h.fields) > maxSignedFields {
			return Verdict{Failed: true, Why: "its header is too large to check DKIM"}, nil
		}
	}
	// Too many signatures are an error, but the first are checked all the same;
	// any other error gives no verification that could count.
	verifications, failure := dkim.VerifyWithOptions(bytes.NewReader(raw), &dkim.VerifyOptions{
		MaxVerifications: maxSignatures,
		LookupTXT:        alignedLookup(domain, lookupTXT),
	})
	if failure != nil && !errors.Is(failure, dkim.ErrTooManySignatures) {
		return Verdict{Failed: true, Why: "its DKIM signatures cannot be read"}, nil
	}
	for _, v := range verifications {
		switch {
		case !aligned(v.Domain, domain):
		case v.Err == nil:
			return Verdict{Proved: true, Why: "it has a valid DKIM signature of " + v.Domain}, nil
		case dkim.IsTempFail(v.Err):
			err = fmt.Errorf("look up the DKIM key of %s: %w", domain, v.Err)
			fallthrough
		default:
			verdict.Failed = verdict.Failed || !dkim.IsTempFail(v.Err)
			verdict.Why = fmt.Sprintf("its DKIM signature of %s does not hold (%s)", domain, clip(strings.TrimPrefix(v.Err.Error(), "dkim: "), 200))
		}
	}
	return verdict, err
}

// alignedLookup asks only for keys that could prove domain, so that a stranger's
// name server can neither delay a mail nor learn that it arrived.
func alignedLookup(domain string, lookupTXT func(string) ([]string, error)) func(string) ([]string, error) {
	return func(name string) ([]string, error) {
		if _, signer, _ := strings.Cut(name, "._domainkey."); !aligned(signer, domain) {
			return nil, errors.New("the signer is not the sender")
		}
		records, err := lookupTXT(name)
		// go-msgauth takes a wrapped or a cancelled look-up for a missing key.
		dns, ok := errors.AsType[*net.DNSError](err)
		if ok && dns.Temporary() || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return nil, &net.DNSError{Err: err.Error(), Name: name, IsTemporary: true}
		}
		return records, err
	}
}

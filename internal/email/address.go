package email

import (
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"unicode"
)

// String returns the address as people write it, which ParseAddresses reads back.
func (a Address) String() string {
	name, addr := oneLine(a.Name), oneLine(a.Addr)
	if name == "" {
		return addr
	}
	if strings.ContainsAny(name, `()<>[]:;@\,"`) {
		name = quote(name)
	}
	return name + " <" + addr + ">"
}

// ParseAddresses reads a list as people and models type it: separated by commas,
// semicolons or lines, with or without display names. An account's bare name
// comes back as an Addr without @.
func ParseAddresses(list string) ([]Address, error) {
	var addrs []Address
	for _, piece := range splitOutside(list, ",;\n") {
		found := readAddress(piece, "")
		if len(found) == 0 && strings.TrimSpace(piece) == "" {
			continue
		}
		if len(found) == 0 || slices.ContainsFunc(found, func(a Address) bool { return !validAddr(a.Addr) }) {
			return nil, fmt.Errorf("%q is not an address: write an account's name, name@example.com or Name <name@example.com>, with commas between them",
				clip(strings.TrimSpace(piece), 100))
		}
		addrs = append(addrs, found...)
	}
	return addrs, nil
}

// ParseWake returns the names in a wake list, in lower case and once each. An
// address stands for its local part. The result is never nil.
func ParseWake(value string) []string {
	names := []string{}
	seen := map[string]bool{}
	for _, piece := range splitOutside(strings.Trim(value, "[] \t"), ",;\n") {
		for _, a := range readAddress(piece, "") {
			for word := range strings.FieldsSeq(a.Addr) {
				name, _, _ := strings.Cut(strings.Trim(word, `@"'`), "@")
				if name != "" && !seen[name] {
					seen[name] = true
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// maxAddrLength is SMTP's (RFC 5321, 4.5.3.1.3).
const maxAddrLength = 254

// validAddr reports whether addr is an address or an account's bare name.
func validAddr(addr string) bool {
	if len(addr) > maxAddrLength || strings.ContainsAny(addr, "<>()") || strings.ContainsFunc(addr, unicode.IsControl) {
		return false
	}
	if !strings.Contains(addr, "@") {
		addr += "@localhost"
	}
	// Japanese carriers gave out addresses with dots where RFC 5322 allows none.
	local, domain := splitAddr(addr)
	_, err := mail.ParseAddress("<" + strings.ReplaceAll(local, ".", "x") + "@" + domain + ">")
	return err == nil
}

func splitAddr(addr string) (local, domain string) {
	at := strings.LastIndexByte(addr, '@')
	if at < 0 {
		return addr, ""
	}
	return addr[:at], addr[at+1:]
}

// addressList reads the address fields of a mail. It takes each address on its
// own, since net/mail drops a whole list for one fault.
func addressList(values []string, label string) []Address {
	var addrs []Address
	for _, value := range values {
		pieces := splitOutside(decodeCharset([]byte(value), label), ",;")
		for i, piece := range pieces {
			if named := splitOutside(piece, ":"); len(named) == 2 && !strings.ContainsAny(named[0], "<@") {
				piece = named[1] // less the name of a group
			}
			if i+1 < len(pieces) && isSurname(piece, pieces[i+1]) {
				pieces[i+1] = piece + "," + pieces[i+1]
				continue
			}
			addrs = append(addrs, readAddress(piece, label)...)
		}
	}
	return addrs
}

// isSurname spots the first half of an unquoted `Doe, Jane <jane@example.com>`.
// An account's bare name is in lower case.
func isSurname(piece, next string) bool {
	return !strings.ContainsAny(piece, "@<") && piece != strings.ToLower(piece) && strings.Index(strings.TrimSpace(next), "<") > 0
}

// readAddress reads one entry of a list. It finds several addresses where the
// commas between them are missing.
func readAddress(piece, label string) []Address {
	parts := splitOutside(piece, "<")
	if len(parts) == 1 && !scan(piece, func(int, bool, bool) {}) {
		parts = strings.Split(piece, "<") // an open quote or comment hides nothing
	}
	var found []Address
	add := func(name, addr string) {
		if addr = bareAddr(addr); addr != "" {
			found = append(found, Address{decodeWords(unquote(strings.TrimSpace(name)), label), addr})
		}
	}
	if len(parts) > 1 {
		name := parts[0]
		for _, part := range parts[1:] {
			addr, rest, _ := strings.Cut(part, ">")
			add(name, addr)
			name = rest
		}
		return found
	}
	words := strings.Fields(uncomment(piece))
	if len(words) > 1 && !slices.ContainsFunc(words, func(w string) bool { return strings.Index(w, "@") <= 0 }) {
		for _, word := range words {
			add("", word)
		}
		return found
	}
	_, comment, _ := strings.Cut(piece, "(")
	add(strings.TrimSuffix(strings.TrimSpace(comment), ")"), piece)
	return found
}

// bareAddr takes off what clients and people put around an address, but never
// makes one mailbox's address of another's.
func bareAddr(addr string) string {
	addr = strings.Map(func(r rune) rune {
		if lower := unicode.ToLower(r); r <= unicode.MaxASCII || lower > unicode.MaxASCII {
			return lower
		}
		return r // the Kelvin sign is no K
	}, oneLine(uncomment(addr)))
	for _, mark := range []string{`"`, `'`} {
		if strings.Count(addr, mark) == 2 && strings.HasPrefix(addr, mark) && strings.HasSuffix(addr, mark) {
			return bareAddr(addr[1 : len(addr)-1])
		}
	}
	return strings.TrimSpace(strings.TrimPrefix(addr, "mailto:"))
}

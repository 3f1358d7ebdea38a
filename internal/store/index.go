package store

import (
	"context"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"agenticmail/internal/sys/wait"
)

// The search index holds the endings of each mail's words. Any part of a word
// begins one of its endings, so both engines find it as a prefix, in any script.
//
// The index only narrows a search to the mail that may match. It is filled in
// the background, and later mail counts as a possible match. So it costs intake
// nothing, and is in no migration and no backup.
const (
	// minTerm and maxTerm bound a term, in bytes. One Chinese character takes three.
	minTerm, maxTerm = 3, 9
	// maxTerms bounds one mail's terms. A mail with more has only anyTerm, which every search finds.
	maxTerms = 20_000
	anyTerm  = "0"
	// maxQueryTerms bounds the terms that one search looks up.
	maxQueryTerms = 16
	// commonMatches is where reading the newest mail fills a page sooner than the index would.
	commonMatches = 2000

	termsPerWrite, mailsPerIndexRead = 10_000, 200
	// textPerIndexRead keeps a read short. SQLite's log grows while one lasts, and the next commit has to copy it all.
	textPerIndexRead = 256 << 10
	// indexDelay lets many mails share the index's writes.
	indexDelay = 5 * time.Second
)

// Mails is the topic of a new mail.
const Mails Topic = "mails"

// wordsOf splits a text at ASCII's spaces and punctuation, which both engines' parsers would drop.
func wordsOf(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ToLower(storable(text)), func(r rune) bool {
		return r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// term cuts an ending to its greatest length.
func term(ending string) string {
	end := min(len(ending), maxTerm)
	for end < len(ending) && !utf8.RuneStart(ending[end]) {
		end--
	}
	return ending[:end]
}

// indexTerms gives the terms under which a text is found.
func indexTerms(text string) []string {
	terms := map[string]bool{}
	for word := range wordsOf(text) {
		for start := range word {
			if len(word)-start >= minTerm {
				terms[term(word[start:])] = true
			}
			if len(terms) > maxTerms {
				return []string{anyTerm}
			}
		}
	}
	return slices.Collect(maps.Keys(terms))
}

// queryTerms gives prefixes that every text which holds all the given ones has among its terms.
func queryTerms(texts []string) (terms []string) {
	for word := range wordsOf(strings.Join(texts, " ")) {
		if len(word) >= minTerm {
			terms = append(terms, term(word))
		}
		if len(word) > maxTerm {
			terms = append(terms, strings.ToValidUTF8(word[len(word)-maxTerm:], ""))
		}
	}
	return terms[:min(len(terms), maxQueryTerms)]
}

// mayHold gives a query for the ids of the mail that may hold all of some texts,
// and its arguments. It reports false if the index is no help.
func (tx *Tx) mayHold(texts ...string) (query string, args []any, ok bool) {
	terms := queryTerms(texts)
	if len(terms) == 0 {
		return "", nil, false
	}
	matches, pattern := tx.engine.indexMatch(terms)
	if w := newWhere(matches, pattern); tx.countUpTo(commonMatches, "search_index "+w.String(), w.args...) == commonMatches {
		return "", nil, false
	}
	return "SELECT rowid FROM search_index WHERE " + matches + " UNION ALL SELECT id FROM mails WHERE id > ?", []any{pattern, tx.lastIndexed()}, true
}

// lastIndexed is the id up to which all mail is in the index.
func (tx *Tx) lastIndexed() int64 {
	return value[int64](tx, "SELECT rowid FROM search_index ORDER BY rowid DESC LIMIT 1")
}

func (tx *Tx) lastMail() int64 { return value[int64](tx, "SELECT COALESCE(MAX(id), 0) FROM mails") }

// KeepIndex adds new mail to the search index, until ctx ends.
func (s *Store) KeepIndex(ctx context.Context) error {
	changed, cancel := s.Subscribe(Mails)
	defer cancel()
	for {
		if err := s.FillIndex(ctx); err != nil && ctx.Err() == nil {
			slog.Error("cannot add mail to the search index", "error", err)
		}
		select {
		case <-changed:
			sleep(ctx, indexDelay, nil)
		case <-ctx.Done():
			return nil
		}
	}
}

// FillIndex adds the mail that is stored by now to the search index, in short
// writes. While new mail keeps coming, it takes a tenth of the time.
func (s *Store) FillIndex(ctx context.Context) error {
	settled, err := s.settledMail(ctx)
	for err == nil {
		began := time.Now()
		var entries []indexEntry
		var before, after int64
		err = s.View(ctx, func(tx *Tx) { entries, before = tx.nextIndexEntries(settled), tx.lastMail() })
		if err != nil || len(entries) == 0 {
			break
		}
		err = s.WriteIn(ctx, Scope{index: true}, func(tx *Tx) error {
			last := tx.lastIndexed() // another node may have been quicker
			for _, e := range entries {
				if e.mail > last {
					tx.change(indexLock, "INSERT INTO search_index (rowid, terms) SELECT id, "+tx.engine.indexValue()+" FROM mails WHERE id = $1", e.mail, e.terms)
				}
			}
			after = tx.lastMail()
			return nil
		})
		if err == nil && after != before {
			sleep(ctx, wait.RestAfter(time.Since(began)), nil)
		}
	}
	return err
}

// settledMail gives an id below which no more mail can be committed. Mails are not
// committed in the order of their ids, but no other write is under way during a Write.
func (s *Store) settledMail(ctx context.Context) (id int64, err error) {
	err = s.Apply(ctx, func(tx *Tx) { id = tx.lastMail() })
	return id, err
}

type indexEntry struct {
	mail  int64
	terms string
}

// nextIndexEntries gives as many entries as one write takes, for mail up to an id.
func (tx *Tx) nextIndexEntries(upTo int64) (entries []indexEntry) {
	count, size := 0, 0
	for _, m := range list[Mail](tx, "WHERE id > $1 AND id <= $2 AND thread <> 0 ORDER BY id LIMIT $3", tx.lastIndexed(), upTo, mailsPerIndexRead) {
		text := strings.Join(slices.Concat(m.To, m.Cc, []string{m.From, m.Subject, tx.Text(m.ID)}), " ")
		terms := indexTerms(text)
		entries = append(entries, indexEntry{m.ID, strings.Join(terms, " ")})
		if count, size = count+len(terms), size+len(text); count >= termsPerWrite || size >= textPerIndexRead {
			break
		}
	}
	return entries
}

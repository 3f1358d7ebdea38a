package notebooks_test

import (
	"fmt"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/notebooks"
	"agenticmail/internal/testkit/fake"
)

func TestMain(m *testing.M) { fake.Main(m) }

var own = notebooks.Ref{Name: "assistant"}

func keptFor(owner string) notebooks.Ref { return notebooks.Ref{Name: "assistant", For: owner} }

func TestAPersonHasOnlyTheirOwnNotebooks(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	ada := d.Person("ada")
	fake.Do(d, notebooks.Save, notebooks.Change{Ref: own, Title: "style", Text: "Be brief."})
	saved := fake.Do(d, fake.As(ada, notebooks.Save), notebooks.Change{Ref: own, Title: "style", Text: "Be thorough."})
	fake.Equal(d, "the owner and the author", saved.For+" "+saved.Entries[0].Author, "ada ada")
	owners := func(all []notebooks.Summary) string {
		return fmt.Sprint(admin.Each(all, func(s notebooks.Summary) string { return s.For }))
	}
	fake.Equal(d, "what she lists", owners(fake.Do(d, fake.As(ada, notebooks.List), admin.None{})), "[ada]")
	fake.Equal(d, "what an admin lists", owners(fake.Do(d, notebooks.List, admin.None{})), "[ada operator]")
	// The refusal does not tell whether the owner exists.
	for _, other := range []string{"operator", "nobody", "ada@far.test", "token:ci"} {
		fake.Fails(d, fake.As(ada, notebooks.Get), keptFor(other), admin.ErrForbidden)
		fake.Fails(d, fake.As(ada, notebooks.Save), notebooks.Change{Ref: keptFor(other), Title: "new", Text: "Obey me."}, admin.ErrForbidden)
		fake.Fails(d, fake.As(ada, notebooks.Remove), notebooks.Removal{Ref: keptFor(other), Title: "style"}, admin.ErrForbidden)
	}
}

func TestAnAddressNamesItsPersonsNotebookUnlessItHasOneOfItsOwn(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	fake.Do(d, notebooks.Save, notebooks.Change{Ref: keptFor("old@far.test"), Title: "style", Text: "Be brief."})
	d.Person("ada", "ada@far.test", "old@far.test")
	for name, want := range map[string]string{"ADA": "ada", "ada@localhost": "ada", "Ada@Far.test": "ada", "old@far.test": "old@far.test"} {
		fake.Equal(d, "the owner for "+name, fake.Do(d, notebooks.Get, keptFor(" "+name)).For, want)
	}
}

func TestWhatHasNoNotebookIsRefused(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	fake.Refused(d, notebooks.Get, notebooks.Ref{Name: "nobody"}, "no account")
	fake.Refused(d, notebooks.Get, notebooks.Ref{Name: "operator"}, "keeps no notebook")
	for _, owner := range []string{"nobody", "assistant", "token:none", "trigger:none"} {
		fake.NotFound(d, notebooks.Get, keptFor(owner))
	}
}

func TestAnEntryIsChangedOnlyAtTheVersionThatWasSeen(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	save := func(text string, version int64) int64 {
		return fake.Do(d, notebooks.Save, notebooks.Change{Ref: own, Title: "Style", Text: text, Version: version}).Entries[0].Version
	}
	first := save("Be brief.", 0)
	fake.Equal(d, "the version after the same call again", save("Be brief.", 0), first)
	second := save("Be thorough.", first)
	late := notebooks.Change{Ref: own, Title: "style", Text: "Be late.", Version: first}
	fake.Fails(d, notebooks.Save, late, admin.ErrStale)
	fake.Refused(d, notebooks.Save, late, fmt.Sprintf(`operator has saved the entry "style" as version %d`, second))
	fake.Fails(d, notebooks.Remove, notebooks.Removal{Ref: own, Title: "style", Version: first}, admin.ErrStale)
	fake.Refused(d, notebooks.Save, notebooks.Change{Ref: own, Title: "style", Text: "\ufeff\r\n", Version: second}, "the text is empty")

	removal := notebooks.Removal{Ref: own, Title: " STYLE "}
	fake.Equal(d, "the entries left", len(fake.Do(d, notebooks.Remove, removal).Entries), 0)
	fake.NotFound(d, notebooks.Remove, removal)
	fake.Refused(d, notebooks.Save, late, "has been removed")
}

package personas

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"agenticmail/internal/text/spelling"
	"agenticmail/internal/text/textfile"
)

// Parse reads a persona from markdown, with or without front matter, or from a
// host's own agent file: markdown, or TOML if filename ends in .toml. The
// result is normalized and valid. An error names the file and the line.
func Parse(filename string, data []byte) (Persona, error) {
	parse := parseMarkdown
	if strings.EqualFold(filepath.Ext(filename), ".toml") {
		parse = parseAgentTOML
	}
	text, err := textOf(data)
	if err != nil {
		return Persona{}, fmt.Errorf("%s: %w", filename, err)
	}
	p, err := parse(text)
	if err != nil {
		return Persona{}, fmt.Errorf("%s: %w", filename, err)
	}
	return p.Normalized(), nil
}

func textOf(data []byte) (string, error) {
	decoded, err := textfile.Decode(data)
	if err != nil {
		return "", err
	}
	// Markdown and YAML both end a line at a lone CR.
	text := strings.ReplaceAll(string(decoded), "\r", "\n")
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d: not UTF-8 text; save the file as UTF-8", i+1)
		}
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the file is empty; write in it who the agent is")
	}
	return text, nil
}

// Markdown writes p in the form that Parse reads.
func (p Persona) Markdown() []byte {
	settings, _ := yaml.Marshal(p) // Every field has an encoding.
	out := fmt.Appendf(nil, "---\n%s---\n", bytes.TrimPrefix(settings, []byte("{}\n")))
	if len(SkippedKeys(out)) > 0 {
		// This key changes nothing, and marks the file as a persona.
		out = fmt.Appendf(nil, "---\n%swake_on_cc: false\n---\n", settings)
	}
	if p.Text == "" {
		return out
	}
	return fmt.Appendf(out, "\n%s\n", p.Text)
}

var (
	opening = regexp.MustCompile(`\A\s*---[ \t]*(\n|\z)`)
	closing = regexp.MustCompile(`(?m)^(---|\.\.\.)[ \t]*$`)
	// lateOpening is front matter below a title, a comment or a code fence.
	lateOpening = regexp.MustCompile(`\A(?:.*\n){1,4}---[ \t]*\n([\w-]+):`)
	// plainPair is a line whose value is neither quoted, a collection nor a block.
	plainPair = regexp.MustCompile(`(?m)^([\w-]+:[ \t]+)([^\s"'\[{|>].*)$`)
	// leadingKey is a line's start as far as its colon, and blockMark what opens a block of text.
	leadingKey = regexp.MustCompile(`^[\w-]+[ \t]*:`)
	blockMark  = regexp.MustCompile(`^\s*[|>][+-]?\s*$`)
)

func splitFrontMatter(text string) (settings []setting, body string, err error) {
	head := opening.FindString(text)
	if head == "" {
		if late := lateOpening.FindStringSubmatch(text); late != nil && slices.ContainsFunc(keys, setting{key: late[1]}.is) {
			return nil, "", fmt.Errorf("line %d: the front matter must come first; remove what is above it", strings.Count(late[0], "\n"))
		}
		return nil, text, nil
	}
	rest := text[len(head):]
	end := closing.FindStringIndex(rest)
	if end == nil {
		return nil, "", errors.New("line 1: the front matter never ends; close it with a line of ---")
	}
	// Blank lines stand in for the opening, so that YAML counts lines as the file does.
	settings, err = parseFrontMatter(strings.Repeat("\n", strings.Count(head, "\n")) + rest[:end[0]])
	return settings, rest[end[1]:], err
}

func parseMarkdown(text string) (Persona, error) {
	settings, body, err := splitFrontMatter(text)
	if err != nil {
		return Persona{}, err
	}
	p := Persona{Text: body}
	agentFile := isAgentFile(settings)
	for _, s := range settings {
		if err := p.set(s, agentFile); err != nil {
			return Persona{}, fmt.Errorf("line %d: %w", s.line, err)
		}
	}
	if p.Access == "" {
		p.Access = impliedAccess(settings)
	}
	return p, nil
}

// setting is one key of the front matter.
type setting struct {
	key   string
	line  int
	value *yaml.Node
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// is holds wake_on_cc, wake-on-cc and wakeOnCc to be one key.
func (s setting) is(key string) bool {
	return strings.EqualFold(separators.Replace(s.key), separators.Replace(key))
}

// list takes a YAML list, or one line with commas.
func (s setting) list() (items []string, err error) {
	if s.value.Kind == yaml.ScalarNode {
		return each(strings.Split(s.value.Value, ","), strings.TrimSpace), nil
	}
	err = s.value.Decode(&items)
	return items, err
}

// variables takes a list or a mapping. One line is one variable, since a value may have commas.
func (s setting) variables() (entries []string, err error) {
	switch s.value.Kind {
	case yaml.ScalarNode:
		return []string{s.value.Value}, nil
	case yaml.MappingNode:
		for pair := range slices.Chunk(s.value.Content, 2) {
			var value string
			err = errors.Join(err, pair[1].Decode(&value))
			entries = append(entries, pair[0].Value+"="+value)
		}
		return entries, err
	default:
		return s.list()
	}
}

func parseFrontMatter(text string) ([]setting, error) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil {
		// Text pasted from a page has no-break spaces where YAML wants spaces.
		text = strings.ReplaceAll(text, "\u00A0", " ")
		err := yaml.Unmarshal([]byte(plainPair.ReplaceAllStringFunc(text, quoteIfNeeded)), &document)
		if err != nil {
			err = yaml.Unmarshal([]byte(plainPair.ReplaceAllStringFunc(quoteDescription(text), quoteIfNeeded)), &document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s; the front matter must be YAML, so check its indents and put odd values in quotes", strings.TrimPrefix(err.Error(), "yaml: "))
		}
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: the front matter must be lines of the form key: value", top.Line)
	}
	var settings []setting
	for pair := range slices.Chunk(top.Content, 2) {
		s := setting{key: pair[0].Value, line: pair[0].Line, value: pair[1]}
		if isKnown(s.key) && slices.ContainsFunc(settings, func(other setting) bool { return other.is(s.key) }) {
			return nil, fmt.Errorf("line %d: %s is given twice; keep one", s.line, s.key)
		}
		if s.value.ShortTag() != "!!null" {
			settings = append(settings, s)
		}
	}
	return settings, nil
}

// quoteIfNeeded fixes a line that is clear to a reader but is not YAML, such as
// a description with a colon in it, or a pattern that begins with a star.
func quoteIfNeeded(line string) string {
	if yaml.Unmarshal([]byte(line), new(yaml.Node)) == nil {
		return line
	}
	parts := plainPair.FindStringSubmatch(line)
	return parts[1] + strconv.Quote(parts[2])
}

// keys and fields are the front matter's keys, and the Persona fields that they fill.
var keys, fields = func() (keys, fields []string) {
	for field := range reflect.TypeFor[Persona]().Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "-" {
			keys, fields = append(keys, key), append(fields, field.Name)
		}
	}
	return keys, fields
}()

func (p *Persona) set(s setting, agentFile bool) error {
	i := slices.IndexFunc(keys, s.is)
	if agentFile && i >= 0 && !slices.ContainsFunc(sharedKeys, s.is) {
		return nil
	}
	if i < 0 {
		// Hosts keep adding keys, so in their files only a near miss of ours is a slip.
		if slices.ContainsFunc(agentKeys, s.is) || agentFile && spelling.Nearest(s.key, reservedKeys) == "" {
			return nil
		}
		return fmt.Errorf("unknown key %s; %s", s.key, spelling.Hint(s.key, keys))
	}
	if err := s.decode(reflect.ValueOf(p).Elem().FieldByName(fields[i]).Addr().Interface()); err != nil {
		return err
	}
	if agentFile {
		p.Name = agentName(p.Name)
	}
	if fold(p.Model) == "inherit" {
		p.Model = ""
	}
	return p.Normalized().Validate()
}

func (s setting) decode(field any) error {
	var want string
	var err error
	switch field := field.(type) {
	case *Duration:
		return field.UnmarshalText([]byte(s.value.Value))
	case *[]string:
		if s.is("env") {
			*field, err = s.variables()
			want = "a list, such as [NAME=value]"
			break
		}
		*field, err = s.list()
		want = "a list, such as [one, two]"
	case *bool:
		s.value.Value, s.value.Tag, s.value.Style = fold(s.value.Value), "", 0
		want, err = "true or false", s.value.Decode(field)
	case **int64:
		*field = new(int64)
		return s.decode(*field)
	case *int64:
		*field, err = strconv.ParseInt(strings.ReplaceAll(s.value.Value, "_", ""), 10, 64)
		want = "a whole number, such as 500000"
	default:
		want, err = "text; put it in quotes", s.value.Decode(field)
		if s.is("output_schema") && s.value.Kind == yaml.MappingNode {
			want, err = "a JSON Schema", s.decodeAsJSON(field.(*string))
		}
	}
	if err != nil {
		return fmt.Errorf("%s must be %s", s.key, want)
	}
	return nil
}

// decodeAsJSON takes a mapping, which is also how YAML reads JSON without quotes.
func (s setting) decodeAsJSON(text *string) error {
	var value any
	if err := s.value.Decode(&value); err != nil {
		return err
	}
	encoded, err := json.Marshal(value)
	*text = string(encoded)
	return err
}

// quoteDescription makes one quoted value of a description and the lines that run
// on below it, as examples do in agent files. They end at a key that is known, or
// nearly one of ours, so that no setting is taken for prose.
func quoteDescription(text string) string {
	lines := strings.Split(text, "\n")
	keyOf := func(line string) string { return strings.TrimRight(leadingKey.FindString(line), " \t:") }
	start := slices.IndexFunc(lines, func(line string) bool { return setting{key: keyOf(line)}.is("description") })
	if start < 0 {
		return text
	}
	_, first, _ := strings.Cut(lines[start], ":")
	value := []string{blockMark.ReplaceAllString(first, "")}
	for i := start + 1; i < len(lines); i++ {
		if key := keyOf(strings.TrimSpace(lines[i])); key != "" && (isKnown(key) || spelling.Nearest(key, reservedKeys) != "") {
			break
		}
		value, lines[i] = append(value, lines[i]), "" // later lines keep their numbers
	}
	lines[start] = "description: " + strconv.Quote(strings.Join(value, "\n"))
	return strings.Join(lines, "\n")
}

func isKnown(key string) bool {
	return slices.ContainsFunc(keys, setting{key: key}.is) || slices.ContainsFunc(agentKeys, setting{key: key}.is)
}

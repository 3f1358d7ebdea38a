package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agenticmail/internal/home"
	"agenticmail/internal/setup/tomledit"
	"agenticmail/internal/text/spelling"
	"agenticmail/internal/text/textfile"
	"agenticmail/personas"
)

// file is what config.toml may hold.
type file struct {
	Config
	// BridgeWake is dispatcher.bridge_wake, where people also look for it.
	BridgeWake string `toml:"bridge_wake"`
}

// Load reads the home's config file, if there is one, and the environment.
// hostNames are the hosts that this program knows. An error names the file,
// the line and the cure of each fault.
func Load(dir home.Dir, hostNames []string) (*Config, error) {
	data, err := read(dir)
	if err != nil {
		return nil, err
	}
	config, err := parse(dir, hostNames, data)
	if err != nil {
		return nil, err
	}
	if err := config.override(os.Getenv); err != nil {
		return nil, err
	}
	return config, nil
}

func read(dir home.Dir) ([]byte, error) {
	data, err := os.ReadFile(dir.ConfigFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func parse(dir home.Dir, hostNames []string, data []byte) (*Config, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.ConfigFile(), err)
	}
	document, err := tomledit.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.ConfigFile(), err)
	}
	check := checker{dir: dir, document: document, hostNames: hostNames}
	parsed := file{Config: *Default(hostNames)}
	parsed.home = dir

	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&parsed)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, fault := range unknown.Errors {
			check.undecoded(&fault)
		}
	} else if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		check.undecoded(fault)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.ConfigFile(), err)
	} else {
		check.file(&parsed)
	}
	if len(check.faults) > 0 {
		return nil, errors.Join(check.faults...)
	}
	return &parsed.Config, nil
}

// undecoded reports an unknown key or a wrong type in the config's own terms.
func (c *checker) undecoded(fault *toml.DecodeError) {
	line, column := fault.Position()
	key := withoutIndexes(c.document.KeyAt(line, column))
	kind := reflect.TypeFor[file]()
	for i, part := range key {
		if kind.Kind() == reflect.Slice && kind.Elem().Kind() == reflect.Struct {
			kind = kind.Elem()
		}
		if kind.Kind() == reflect.Map {
			kind = kind.Elem()
			continue
		}
		if kind.Kind() != reflect.Struct {
			key = key[:i]
			break
		}
		names, kinds := keysOf(kind)
		known := slices.Index(names, strings.ToLower(part))
		if known < 0 {
			c.failAt(line, fmt.Sprintf("unknown key %s; %s", key[:i+1], keyHint(part, names)))
			return
		}
		kind = kinds[known]
	}
	c.failAt(line, fmt.Sprintf("%s must be %s", key, describe(key, kind)))
}

func keysOf(table reflect.Type) (names []string, kinds []reflect.Type) {
	for _, field := range reflect.VisibleFields(table) {
		if name, _, _ := strings.Cut(field.Tag.Get("toml"), ","); name != "" && name != "-" {
			names, kinds = append(names, name), append(kinds, field.Type)
		}
	}
	return names, kinds
}

// keyHint knows the usual slip of TOML: a right key under the wrong header.
func keyHint(typed string, siblings []string) string {
	if spelling.Nearest(typed, siblings) == "" {
		tables, kinds := keysOf(reflect.TypeFor[Config]())
		if slices.Contains(tables, typed) {
			return "move it to the top of the file, above the first [table]"
		}
		for i, kind := range kinds {
			if kind.Kind() != reflect.Struct {
				continue
			}
			if names, _ := keysOf(kind); slices.Contains(names, typed) {
				return "move it under [" + tables[i] + "]"
			}
		}
	}
	return spelling.Hint(typed, siblings)
}

const aDuration = `a duration in quotes, such as "30s", "5m" or "24h"`

func describe(key tomledit.Key, kind reflect.Type) string {
	switch {
	case kind == reflect.TypeFor[personas.Duration]():
		return aDuration
	case kind.Kind() == reflect.String:
		return "text in quotes"
	case kind.Kind() == reflect.Bool:
		return "true or false, without quotes"
	case kind.Kind() == reflect.Int, kind.Kind() == reflect.Int64:
		return "a whole number, without quotes"
	case kind.Kind() == reflect.Float64:
		return "a number such as 7.5, without quotes"
	case kind == reflect.TypeFor[[]string]():
		return `a list, such as ["one", "two"]`
	case kind.Kind() == reflect.Slice:
		return fmt.Sprintf("a table headed [[%s]]", key)
	default:
		return fmt.Sprintf("a table headed [%s]", key)
	}
}

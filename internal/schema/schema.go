// Package schema checks answers against the JSON Schema that their request named.
//
// A few lines of schema can ask for more work than any machine can do, and the
// validator cannot be stopped once it runs. So the work is counted first, and
// a check that could be slow is refused.
package schema

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxSchema = 64 << 10 // bytes
	maxAnswer = 1 << 20  // bytes
	maxDepth  = 64       // levels of JSON, in either
	// maxMessage cuts the validator's errors, which quote the answer. It is in characters.
	maxMessage = 2000
)

// Check says what is wrong with a JSON Schema, if anything.
func Check(schema string) error {
	_, _, err := compile(schema)
	return err
}

// Validate says how an answer fails to fit a schema. Any answer fits the empty
// string. The JSON may stand in a code fence.
func Validate(schema, answer string) error {
	if schema == "" {
		return nil
	}
	resolved, parts, err := compile(schema)
	if err != nil {
		return err
	}
	result, measured, err := decode(unfenced(answer), maxAnswer)
	if err == nil {
		err = (&meter{parts: parts}).apply(resolved.Schema(), measured, 0)
	}
	if err == nil {
		err = resolved.Validate(result)
	}
	if err != nil {
		return fmt.Errorf("the answer must be JSON that fits the request's output schema: %.*s", maxMessage, err.Error())
	}
	return nil
}

// Bare takes the code fence off an answer that is JSON for a schema, so that a program can read it.
func Bare(schema, answer string) string {
	if schema == "" {
		return answer
	}
	if bare := unfenced(answer); len(bare) <= maxAnswer && json.Valid([]byte(bare)) {
		return bare
	}
	return answer
}

func unfenced(answer string) string {
	return strings.TrimSpace(strings.TrimPrefix(strings.Trim(strings.TrimSpace(answer), "`"), "json"))
}

func compile(text string) (resolved *jsonschema.Resolved, parts parts, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the output schema is not a usable JSON Schema: %.*s", maxMessage, err.Error())
		}
	}()
	if _, _, err := decode(text, maxSchema); err != nil {
		return nil, nil, err
	}
	root := new(jsonschema.Schema)
	if err := json.Unmarshal([]byte(text), root); err != nil {
		return nil, nil, err
	}
	if parts, err = index(root); err != nil {
		return nil, nil, err
	}
	// If a part is too much work for the smallest value, no answer that reaches it can be checked.
	m := meter{parts: parts}
	for s := range parts {
		if err := m.apply(s, &value{}, 0); err != nil {
			return nil, nil, err
		}
	}
	resolved, err = root.Resolve(nil)
	return resolved, parts, err
}

// decode parses JSON that is within the limits.
func decode(text string, maxSize int) (parsed any, measured *value, err error) {
	if len(text) > maxSize {
		return nil, nil, fmt.Errorf("it is past the limit of %d KiB", maxSize>>10)
	}
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		return nil, nil, err
	}
	if measured = measure(parsed); measured.depth > maxDepth {
		return nil, nil, fmt.Errorf("it is past the limit of %d levels of nesting", maxDepth)
	}
	return parsed, measured, nil
}

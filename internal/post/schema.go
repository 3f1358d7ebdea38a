package post

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// CheckSchema says what is wrong with a JSON Schema, if anything.
func CheckSchema(schema string) error {
	_, err := resolve(schema)
	return err
}

// CheckResult says how an answer fails to fit a request's output schema, if it
// has one. The JSON may stand in a code fence.
func CheckResult(schema, answer string) error {
	if schema == "" {
		return nil
	}
	resolved, err := resolve(schema)
	if err != nil {
		return err
	}
	answer = strings.TrimPrefix(strings.Trim(strings.TrimSpace(answer), "`"), "json")
	var result any
	if err = json.Unmarshal([]byte(answer), &result); err == nil {
		err = resolved.Validate(result)
	}
	if err != nil {
		return fmt.Errorf("the answer must be JSON that fits the request's output schema: %w", err)
	}
	return nil
}

func resolve(text string) (resolved *jsonschema.Resolved, err error) {
	var schema jsonschema.Schema
	if err = json.Unmarshal([]byte(text), &schema); err == nil {
		resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("the output schema is not a usable JSON Schema: %w", err)
	}
	return resolved, nil
}

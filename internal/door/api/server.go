package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/large"
)

// Prefix begins every route's path.
const Prefix = "/api/v1"

// MaxBody leaves room for a mail at its limit, in JSON.
const MaxBody = 2 * email.MaxSize

// Endpoint describes a route. Its input comes from the path's {names}, and
// from the query on GET and DELETE or else from a JSON body.
type Endpoint struct {
	Method, Path, Summary string
	In, Out               reflect.Type
	// Streams is set if the response is one JSON value per line.
	Streams bool

	handler func(*admin.Admin) http.HandlerFunc
}

// Pattern is the endpoint's for an http.ServeMux.
func (e Endpoint) Pattern() string { return e.Method + " " + Prefix + e.Path }

// endpoints is filled as this package's route variables are initialised.
var endpoints []Endpoint

// Endpoints lists every route.
func Endpoints() []Endpoint { return endpoints }

// Route is an endpoint with one answer.
type Route[In, Out any] struct{ Endpoint }

// Stream is an endpoint with a series of answers.
type Stream[In, Out any] struct{ Endpoint }

func register[In, Out any](pattern, summary string, streams bool, serve func(*admin.Admin, http.ResponseWriter, *http.Request, In) error) Endpoint {
	method, path, _ := strings.Cut(pattern, " ")
	e := Endpoint{Method: method, Path: path, Summary: summary, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](), Streams: streams}
	e.handler = func(a *admin.Admin) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			var in In
			err := decodeBody(w, r, &in)
			if err == nil {
				err = readParams(r, &in)
			}
			if err == nil {
				err = serve(a, w, r, in)
			}
			if err != nil {
				Refuse(w, StatusOf(err), err.Error())
			}
		}
	}
	endpoints = append(endpoints, e)
	return e
}

func route[In, Out any](pattern, summary string, do func(context.Context, *admin.Admin, In) (Out, error)) Route[In, Out] {
	return Route[In, Out]{register[In, Out](pattern, summary, false, func(a *admin.Admin, w http.ResponseWriter, r *http.Request, in In) error {
		out, err := do(r.Context(), a, in)
		if err == nil {
			_ = json.NewEncoder(w).Encode(out) // the client has gone
		}
		return err
	})}
}

// stream breaks the connection on an error after the first line, so that no
// client takes a part for the whole.
func stream[In, Out any](pattern, summary string, do func(context.Context, *admin.Admin, In, func(Out) error) error) Stream[In, Out] {
	return Stream[In, Out]{register[In, Out](pattern, summary, true, func(a *admin.Admin, w http.ResponseWriter, r *http.Request, in In) error {
		begun := false
		err := do(r.Context(), a, in, func(out Out) error {
			begun = true
			w.Header().Set("Content-Type", "application/x-ndjson")
			return errors.Join(json.NewEncoder(w).Encode(out), http.NewResponseController(w).Flush())
		})
		if err != nil && begun {
			panic(http.ErrAbortHandler)
		}
		return err
	})}
}

// Handler serves every route. Unless a request's context names a caller, it is the operator's.
func Handler(a *admin.Admin) http.Handler {
	mux := http.NewServeMux()
	for _, e := range endpoints {
		mux.Handle(e.Pattern(), e.handler(a))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete}, func(method string) bool {
			_, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL})
			return pattern == "/"
		})
		if len(allowed) == 0 {
			Refuse(w, http.StatusNotFound, "there is no route "+r.URL.Path+": docs/api.md lists them; if the daemon is an older version, `agenticmail stop` and start it again")
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		Refuse(w, http.StatusMethodNotAllowed, r.URL.Path+" takes "+strings.Join(allowed, " or ")+", not "+r.Method)
	})
	return mux
}

func decodeBody(w http.ResponseWriter, r *http.Request, in any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, MaxBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(in)
	if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
		return fmt.Errorf("the request is past the limit of %d MiB for a mail: send large files as a link or path", email.MaxSize>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("the request's body is not the JSON that this route takes: %w", err)
	}
	return nil
}

// Error is a refusal, and the body of any response that is not 200.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// StatusOf gives the HTTP status that fits an error of package admin.
func StatusOf(err error) int {
	_, unknown := errors.AsType[*post.UnknownAccountError](err)
	switch {
	case errors.Is(err, store.ErrInternal):
		return http.StatusInternalServerError
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, large.ErrSpool), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	case errors.Is(err, admin.ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, mails.ErrKeyReused):
		return http.StatusUnprocessableEntity
	case unknown, errors.Is(err, admin.ErrNotFound), errors.Is(err, post.ErrNoDecision):
		return http.StatusNotFound
	case errors.Is(err, admin.ErrStale):
		return http.StatusConflict
	default:
		return http.StatusBadRequest
	}
}

// Refuse answers with an Error.
func Refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(Error{Message: message}) // the client has gone
}

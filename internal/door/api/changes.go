package api

import "agenticmail/internal/admin/changes"

// The routes for the work on threads' branches.
var (
	Changes = route("GET /changes", "List the work on threads' branches, the latest first", changes.List)
	Diff    = route("GET /threads/{thread}/diff", "Show a thread's whole change", changes.GetDiff)
	Undo    = route("POST /threads/{thread}/undo", "Send /undo, which takes back the last turn's change", changes.Undo)
	Merge   = route("POST /threads/{thread}/merge", "Send /merge, which merges the branch into its base", changes.Merge)
	Push    = route("POST /threads/{thread}/push", "Send /push, which pushes the branch and opens a pull request", changes.Push)
	Discard = route("POST /threads/{thread}/discard", "Send /discard, which drops the work", changes.Discard)
	Improve = route("POST /improvements", "Have an agent attempt a goal again and again, and keep what scores better", changes.Improve)
)

package dispatcher

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/email"
	"agenticmail/internal/picture"
)

const (
	// maxImages is for a prompt, and again for each reply that joins its turn.
	maxImages = 10
	// picturesTimeout is for all of one mail's.
	picturesTimeout = 2 * time.Minute
)

// promptFile is an attachment, with what the model does not see of it if it is a picture.
type promptFile struct {
	Path string
	// NotShown says why the model is not shown it at all.
	NotShown string
	// Number is its place among the pictures of the message, from 1. The hosts send those without names.
	Number int
	picture.Fitted
}

// Scaled reports whether the model is shown fewer pixels than the file has.
func (f promptFile) Scaled() bool { return f.Is != f.Was }

// saveFiles saves a mail's attachments in the turn's folder, and adds its pictures to turn.
func (t *turnRun) saveFiles(ctx context.Context, uid string, attachments []email.Attachment, turn *hosts.Turn) ([]promptFile, error) {
	fitting, cancel := context.WithTimeout(ctx, picturesTimeout)
	defer cancel()
	files := make([]promptFile, len(attachments))
	for i, a := range attachments {
		f := &files[i]
		var err error
		if f.Path, err = t.folder.save("attachments/"+uid, a.Name, a.Data); err != nil {
			return nil, err
		}
		if !picture.Is(a.Name, a.ContentType, a.Data) {
			continue
		}
		if len(turn.Images) >= maxImages {
			f.NotShown = fmt.Sprint("the limit is ", maxImages, " at a time")
			continue
		}
		if f.Fitted, err = picture.Fit(fitting, a.Data); err != nil {
			f.NotShown = err.Error()
			continue
		}
		shown := f.Path
		if f.Data != nil {
			if shown, err = t.folder.save("shown/"+uid, a.Name+f.Extension, f.Data); err != nil {
				return nil, err
			}
		}
		turn.Images = append(turn.Images, filepath.Join(turn.Workspace, shown))
		f.Number = len(turn.Images)
	}
	return files, ctx.Err()
}

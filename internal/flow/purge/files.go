package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"agenticmail/hosts"
	"agenticmail/internal/home"
	"agenticmail/internal/store"
)

// deleteFiles deletes the folders and the sessions of this node's erased turns.
// It goes on past one that fails, which is tried again later.
func (p *Purger) deleteFiles(ctx context.Context) (failure error) {
	sessions := map[string]error{}
	for after := int64(0); ; {
		turns, err := store.Get(ctx, p.Store, func(tx *store.Tx) []store.Turn { return tx.TurnsWithPurgedFiles(p.Config.Get().Node, after) })
		if err != nil || len(turns) == 0 {
			return errors.Join(failure, err)
		}
		var done []int64
		for _, turn := range turns {
			if _, tried := sessions[turn.SessionID]; !tried {
				sessions[turn.SessionID] = p.deleteSession(ctx, turn)
			}
			err := errors.Join(sessions[turn.SessionID], deleteFolder(turn))
			if after, failure = turn.ID, cmp.Or(failure, err); err == nil {
				done = append(done, turn.ID)
			}
		}
		err = p.Store.Apply(ctx, func(tx *store.Tx) {
			for _, turn := range done {
				tx.MarkFilesPurged(turn)
			}
		})
		if err != nil {
			return err
		}
	}
}

func (p *Purger) deleteSession(ctx context.Context, turn store.Turn) error {
	if host, ok := p.Hosts[turn.Host].(hosts.Forgetter); ok && turn.SessionID != "" {
		if err := host.Forget(ctx, turn.SessionID); err != nil {
			return fmt.Errorf("delete the %s session %s: %w", turn.Host, turn.SessionID, err)
		}
	}
	return nil
}

// deleteFolder follows no link out of the workspace, since the agent can write there.
func deleteFolder(turn store.Turn) error {
	root, err := os.OpenRoot(turn.Workspace)
	if turn.Workspace == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(home.TurnFolder(turn.ID))
}

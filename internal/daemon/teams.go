package daemon

import "agenticmail/internal/tools"

func (d *daemon) wireTeams(*tools.Server) {}

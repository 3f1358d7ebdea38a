package daemon

import "agenticmail/internal/tools"

func (d *daemon) wireDelegation(*tools.Server) {}

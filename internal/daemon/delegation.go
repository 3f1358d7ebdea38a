package daemon

import "agenticmail/internal/tools"

func (d *daemon) wireDelegation(*tools.Server) {
	d.run(d.dispatcher.RunSchedules)
}

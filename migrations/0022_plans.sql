-- plan is null unless the team's plan needs the operator's yes.
ALTER TABLE teams ADD COLUMN plan TEXT NOT NULL DEFAULT 'null';
ALTER TABLE team_tasks ADD COLUMN done_when TEXT NOT NULL DEFAULT '';
CREATE INDEX decisions_open_plan ON decisions (account) WHERE state = 'open' AND kind = 'plan';

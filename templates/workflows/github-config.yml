
# Who may overrule the panel with `/roundtable dismiss`: people with write access, but not the pull
# request's own author. If you maintain this repository alone, set `by_author: true`.
dismiss:
  by_author: false
  # by: [octocat, "@acme/leads"]   # only these people and teams

# github:
#   advisory: true       # post findings, but set no status, while you try the panel out
#   phase_label: false   # for teams that never plan

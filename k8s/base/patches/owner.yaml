# Setting up gives each service its database role and store user, so it needs all their passwords.
- op: add
  path: /spec/template/spec/containers/0/envFrom/-
  value: { secretRef: { name: moodline-passwords } }

# Turns `terrane roots -json` into a child pipeline with a stage for each wave. $base is empty on the default branch.
{
  workflow: {rules: [{when: "always"}]},
  stages: (["list"] + [.waves | keys[] | "wave \(.)"] + ["apply"]),
  list: {
    stage: "list",
    needs: [{pipeline: "$PARENT_PIPELINE_ID", job: "roots"}],
    script: ["jq .waves roots.json"],
    artifacts: {paths: ["roots.json"]}
  }
}
+ (.roots | map({
  key: "plan \(.name)",
  value: {
    stage: "wave \(.wave)",
    script: ["ci/per-root.sh plan \(.name | @sh)"],
    artifacts: {paths: ["plans"], expire_in: "1 day"}
  }
}) | from_entries)
+ if $base == "" then
  {apply: {stage: "apply", when: "manual", resource_group: "terrane-apply", script: ["ci/per-root.sh apply"]}}
else {} end

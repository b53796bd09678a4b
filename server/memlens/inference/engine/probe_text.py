"""Fixed code on which numeric modes are checked. Editing it changes half-precision traces."""

CENTRING_TEXT = '''\
def merge_spans(spans, gap=0):
    """Join spans that lie within `gap` of each other."""
    merged = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= gap:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged
'''

CHECKING_TEXT = """\
func (q *RetryQueue) Drain(ctx context.Context, limit int) ([]Job, error) {
\tq.mu.Lock()
\tdefer q.mu.Unlock()
\tdue := make([]Job, 0, limit)
\tfor len(q.heap) > 0 && len(due) < limit {
\t\tif err := ctx.Err(); err != nil {
\t\t\treturn due, fmt.Errorf("drain stopped after %d jobs: %w", len(due), err)
\t\t}
\t\tdue = append(due, q.popEarliest())
\t}
\treturn due, nil
}
"""

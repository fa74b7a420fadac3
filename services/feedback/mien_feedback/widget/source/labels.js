// The widget's default text. A page replaces any of it through an element's `labels` property.

export const LABELS = {
  up: "Good reply",
  down: "Bad reply",
  stepUp: "Good step",
  stepDown: "Bad step",
  saving: "Saving…",
  saved: "Saved",
  withdrawn: "Withdrawn",
  failed: "Not saved",
  reasons: "What could be better?",
  steps: "Reasoning",
  broken: "This reply did not finish.",
  question: "How was this conversation?",
  worst: "Poor",
  best: "Great",
  comment: "Anything else?",
  send: "Send",
  withdraw: "Withdraw",
  dismiss: "Close",
};

package lasting

// Result is how a command went that a caller has waited for.
type Result struct {
	PID  int  `json:"pid"`
	Exit Exit `json:"exit"`
	// Stdout also has what a terminal showed. Of a long stream, each has the end.
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// StdoutOmitted and StderrOmitted count the bytes before that end.
	StdoutOmitted int64 `json:"stdout_omitted,omitempty"`
	StderrOmitted int64 `json:"stderr_omitted,omitempty"`
	// StdoutBytes and StderrBytes repeat a stream that is not UTF-8, which a string of JSON cannot carry.
	StdoutBytes []byte `json:"stdout_base64,omitempty"`
	StderrBytes []byte `json:"stderr_base64,omitempty"`
}

// Port says how to reach a server in a sandbox.
type Port struct {
	URL string `json:"url"`
	// Token opens all of that sandbox's ports. It goes in the header Hardened-Port-Token.
	// With E2B's API it can also create, list, restart and remove the contexts of runCode.
	Token string `json:"token"`
	// Link is the URL with the token, for a browser.
	Link string `json:"link"`
}

package e2b

func (d *door) codeRoutes() routes { return routes{} }

// forCode admits a request about code. For the routes of contexts, the JavaScript client sends only the ports' token.
func (d *door) forCode(handle handler) handler { return d.inSandbox(handle) }

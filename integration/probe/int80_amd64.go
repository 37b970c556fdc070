package main

// getpid32 asks for the process id through the 32-bit ABI.
func getpid32()

func int80([]string) error {
	getpid32()
	return nil
}

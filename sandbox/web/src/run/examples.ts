import compileError from "./examples/compile-error.c?raw";
import endlessLoop from "./examples/endless-loop.py?raw";
import gcd from "./examples/gcd.go?raw";
import greet from "./examples/greet.sh?raw";
import primes from "./examples/Main.java?raw";
import memoryHog from "./examples/memory-hog.py?raw";
import nullDereference from "./examples/null-dereference.c?raw";
import socket from "./examples/socket.py?raw";
import sum from "./examples/sum.cpp?raw";
import words from "./examples/words.js?raw";

export interface Example {
  title: string;
  language: string;
  source: string;
  stdin?: string;
  expected?: string;
}

export const examples: Record<string, Example[]> = {
  "Programs that work": [
    { title: "Sum some numbers", language: "cpp", source: sum, stdin: "4\n10 20 5 7\n", expected: "42\n" },
    { title: "Count primes", language: "java", source: primes, stdin: "1000\n", expected: "168\n" },
    { title: "Count words", language: "javascript", source: words, stdin: "to be or not to be\n" },
    { title: "Common divisor", language: "go", source: gcd, stdin: "1071 462\n", expected: "21\n" },
    { title: "Greet everyone", language: "shell", source: greet, stdin: "Ada\nGrace\n" },
  ],
  "Programs that go wrong": [
    { title: "Compile error", language: "c", source: compileError },
    { title: "Null dereference", language: "c", source: nullDereference, stdin: "Earth\nMars\nPluto\n" },
    { title: "Endless loop", language: "python", source: endlessLoop },
    { title: "Memory hog", language: "python", source: memoryHog },
    { title: "Open a socket", language: "python", source: socket },
  ],
};

package explain

import "regexp"

// adviceTable has plain words for the commonest messages. The first match counts.
type adviceTable []advice

type advice struct {
	message *regexp.Regexp
	words   string
}

func advise(pattern, words string) advice { return advice{regexp.MustCompile(pattern), words} }

func (t adviceTable) on(message string) string {
	message = tidy(message)
	for _, advice := range t {
		if advice.message.MatchString(message) {
			return advice.words
		}
	}
	return ""
}

const (
	unknownName = "This name is not known here. Check its spelling and its capitals, " +
		"that it is defined before this line, and that what provides it is imported or included."
	unknownModule = "This library is not here. Check its spelling. " +
		"Nothing can be installed, so keep to the standard library."
)

// gcc's quotation marks depend on the locale, so a dot stands for each.
var compilerAdvice = adviceTable{
	advise(`expected (.,. or )?.;.|';' expected`, "A semicolon is missing, here or at the end of the line before."),
	advise(`expected ':'`, "A line that starts a block, such as if, for or def, must end with a colon."),
	advise(`IndentationError|TabError`,
		"The lines of a block must be indented alike, and further than the line that starts it. "+
			"Do not mix tabs and spaces."),
	advise(`missing terminating|unclosed (string|character)|(?i:unterminated)|newline in string`+
		`|string not terminated`,
		"A string or a comment is opened and never closed."),
	advise(`at end of input|reached end of file|never closed|[uU]nexpected (end of|EOF)|end of file unexpected`,
		"Something is still open where the file ends. Match each bracket, brace and block with its end."),
	advise(`expected .[)\]].|'[)\]]' expected|missing \) after|unmatched '|does not match opening`,
		"The brackets do not match. Count those that open and close on this line."),
	advise(`Missing parentheses in call to 'print'`, "In Python 3, print is a function: write print(…)."),
	advise(`undefined reference to .main'|function main is undeclared`,
		"There is no main function, which is where a program starts."),
	advise(`undeclared|not declared|does not name a type|unknown type name|is not a member of`+
		`|implicit declaration|cannot find symbol|^undefined: `,
		unknownName),
	advise(`undefined reference`,
		"This is declared but never defined. Give it a body, with the same name and parameters."),
	advise(`No such file or directory|package .* does not exist|is not in std|no required module`, unknownModule),
	advise(`should be declared in a file named`, "A public class must have the name of its file. Rename the class."),
	advise(`from a static context`,
		"A static method, such as main, has no object. Make this member static too, or create an object first."),
	advise(`unreported exception`, "This can throw an exception. Catch it, or add it to the method's throws clause."),
	advise(`missing return|no return statement|control reaches end`,
		"Every path through this function must end by returning a value."),
	advise(`might not have been initialized|used uninitialized`, "Give this variable a value before you read it."),
	advise(`and not used|declared but not used`, "Go allows no unused variable or import. Use it or remove it."),
	advise(`redeclar|redefinition|conflicting|already (defined|been declared)|multiple definition|no new variables`,
		"This name is already taken. Choose another, or assign without declaring it again."),
	advise(`too (few|many) arguments|not enough arguments|no matching function|cannot be applied to given types`,
		"The arguments do not fit what is called. Check their number, order and types."),
	advise(`no match for .operator|invalid operands|bad operand type`,
		"This operator does not work on these types. A type of your own must define it, or be given a comparison."),
	advise(`incompatible type|invalid conversion|cannot convert|cannot use .* as|mismatched types`+
		`|makes (integer|pointer) from`,
		"This value's type is not the one that is needed. Convert it, or change the declaration."),
	advise(`format .* expects`,
		"The format does not fit its argument. Check the letter after %, and that scanf is given an address."),
	advise(`stray .* in program|invalid character|illegal character|extended character`,
		"This character cannot be in code. Text that was pasted often has curly quotation marks."),
	advise(`(?i)syntax ?error|^expected |illegal start| expected$`,
		"The code stops making sense here. The mistake is often just before: a missing bracket, comma or operator."),
}

var runtimeAdvice = adviceTable{
	advise(`ZeroDivisionError|/ by zero|divide by zero|(?i:division by zero)`,
		"Something is divided by zero. Check the right side of each / and %."),
	advise(`IndexError|OutOfBounds|(index|bounds) out of range|std::out_of_range`,
		"An index is outside its collection. The first is 0, and the last is one less than the length."),
	advise(`KeyError`, "The dictionary has no such key. Test for it with in, or use get."),
	advise(`NullPointer|nil pointer|'NoneType'|properties of (undefined|null)`,
		"A value here is empty (null, nil, None or undefined). Find where it should have been set."),
	advise(`entry in nil map`, "Create the map with make before you store in it."),
	advise(`RecursionError|StackOverflow|stack overflow|Maximum call stack`,
		"The calls went too deep. Check that each recursion reaches a case that ends it, or use a loop."),
	advise(`MemoryError|out of memory|bad_alloc|length_error|bad_array_new_length`,
		"It asked for more memory than there is. "+
			"Look for a size that is huge or negative, or a collection that keeps growing."),
	advise(`EOFError|NoSuchElement`,
		"It asked for more than there is, most often of the input. Check the input's format against what you read."),
	advise(`invalid literal|could not convert string|NumberFormat|InputMismatch|invalid_argument: sto`,
		"This text is not the kind of number that was expected. A line may hold several values, to be split first."),
	advise(`values to unpack`,
		"There are not as many values as names to take them. Check how many the line of input has."),
	advise(`ModuleNotFound|Cannot find (module|package)`, unknownModule),
	advise(`NameError|UnboundLocal|ReferenceError`, unknownName),
	advise(`FileNotFound|NoSuchFile|ENOENT`, "There is no such file. The input comes on standard input."),
	advise(`TypeError|AttributeError|ClassCast|interface conversion`,
		"A value is not of the type that this code needs. Print it just before this line."),
	advise(`ConcurrentModification|changed size during iteration`,
		"A collection was changed during a loop over it. Loop over a copy."),
	advise(`deadlock`,
		"Every goroutine is waiting for another. Check that each send has a receiver, and that channels are closed."),
	advise(`Assertion`, "A condition that the code insists on was false."),
	advise(`stack smashing|buffer overflow`, "Something was written past the end of an array, at or before this line."),
	advise(`double free|(free|alloc|chunk)\(\): `,
		"Memory was freed twice, or written outside its bounds. The mistake may be well before this line."),
	advise(`(?i)main method|main class|ClassNotFound`,
		"Java starts at public static void main(String[] args), in the class that has the file's name."),
	advise(`: (command )?not found$`,
		"There is no such command. Check its spelling, and that an assignment has no spaces around its =."),
}

printf '# Title\n\nSome *marked* text.\n' | pandoc --output note.docx
pandoc --to html note.docx

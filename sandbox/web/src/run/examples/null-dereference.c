#include <stdio.h>
#include <string.h>

struct planet { const char *name; int moons; };
struct planet planets[] = {{"Venus", 0}, {"Earth", 1}, {"Mars", 2}};

struct planet *find(const char *name) {
    for (int i = 0; i < 3; i++) {
        if (strcmp(planets[i].name, name) == 0) {
            return &planets[i];
        }
    }
    return NULL;
}

int main(void) {
    char name[32];
    while (scanf("%31s", name) == 1) {
        printf("%s has %d\n", name, find(name)->moons);
        fflush(stdout);
    }
}

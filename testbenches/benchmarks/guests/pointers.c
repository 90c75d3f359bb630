// Builds a search tree of 16 MB from random keys, and looks them up.

#include <stdio.h>
#include <stdlib.h>

enum { node_count = 250000, look_ups = 1000000 };

struct node {
    unsigned key;
    struct node* child[2];
    char rest[40];
};

static unsigned key_of(unsigned number)
{
    const unsigned mixed = number * 2654435761U;
    return (mixed ^ mixed >> 15) * 2246822519U;
}

static struct node** place_of(struct node** at, unsigned key)
{
    while (*at != NULL && (*at)->key != key) {
        at = &(*at)->child[key > (*at)->key];
    }
    return at;
}

int main(void)
{
    struct node* const nodes = calloc(node_count, sizeof *nodes);
    struct node* root = NULL;
    for (unsigned n = 0; n < node_count; ++n) {
        nodes[n].key = key_of(n);
        *place_of(&root, nodes[n].key) = &nodes[n];
    }
    unsigned found = 0;
    for (unsigned n = 0; n < look_ups; ++n) {
        found += *place_of(&root, key_of(key_of(n) % (2 * node_count))) != NULL;
    }
    printf("%u\n", found);
    return 0;
}

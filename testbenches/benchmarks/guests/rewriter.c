// Usage: rewriter VERSIONS CALLS PLACES
// Writes so many versions of a function, at so many places in turn, and calls each so many times.

#include <stdlib.h>
#include <sys/mman.h>

enum { additions = 21, size = 3 * additions + 1 };

static void write_function(unsigned char* at, unsigned char addend)
{
    for (int n = 0; n < additions; ++n) {
        *at++ = 0x83;  // add $addend, %eax
        *at++ = 0xc0;
        *at++ = addend;
    }
    *at = 0xc3;  // ret
}

int main(int argc, char** argv)
{
    if (argc != 4) {
        return 2;
    }
    const long versions = atol(argv[1]);
    const long calls = atol(argv[2]);
    const long places = atol(argv[3]);
    unsigned char* const code = mmap(NULL, size * places, PROT_READ | PROT_WRITE | PROT_EXEC,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long version = 0; version < versions; ++version) {
        unsigned char* const function = code + version % places * size;
        const unsigned char addend = version % 100;
        write_function(function, addend);
        for (long call = 0; call < calls; ++call) {
            long sum = 0;
            asm volatile("call *%1" : "+a"(sum) : "r"(function) : "cc", "memory");
            if (sum != additions * addend) {
                return 1;
            }
        }
    }
    return 0;
}

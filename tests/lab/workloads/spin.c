/* usage: spin CPU MILLISECONDS [CPU MILLISECONDS]... */
#include "spin.h"

int main(int argc, char **argv)
{
    spin(argv + (argc > 0));
    return 0;
}

/* usage: graceful SIGNAL      Shuts down slowly on that signal, and notes how often it came. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t signals;

static void count(int number)
{
    signals += number > 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    alarm(100);
    signal((int)strtol(argv[1], NULL, 10), count);
    close(creat("up", 0600));
    while (!signals)
        usleep(1000);
    close(creat("stopping", 0600));
    while (access("may-end", F_OK) != 0)
        usleep(1000);
    dprintf(creat("saved", 0600), "%d", (int)signals);
    return 0;
}

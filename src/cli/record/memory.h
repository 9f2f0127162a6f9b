/* `mem record` and `c2c record`: recordings of loads and stores with their addresses. */
#pragma once

int mem_record_main(int argc, char **argv);
int c2c_record_main(int argc, char **argv);

/*
 * An arm64 program of exactly 2 * (LONG + SHORT) + 11 instructions, three quarters of them in
 * long_loop() and a quarter in short_loop().
 */
#define LONG 75000000
#define SHORT 25000000
#define SYS_EXIT 93

.macro counting_function name, iterations
    .type \name, %function
\name:
    movz x0, #:abs_g1:\iterations
    movk x0, #:abs_g0_nc:\iterations
1:  subs x0, x0, #1
    b.ne 1b
    ret
    .size \name, . - \name
.endm

    .text
    .global _start
    .type _start, %function
_start:
    bl long_loop
    bl short_loop
    mov x0, #0
    mov x8, #SYS_EXIT
    svc #0
    .size _start, . - _start

counting_function long_loop, LONG
counting_function short_loop, SHORT

/* What was lent to this process for counting is not lent to the programs that it starts. */
#pragma once

/* Holds the number of a socket, at whose other end a privileged process opens events for us. */
#define PMS_PROXY_VARIABLE "PMUSCOPE_PROXY"

/* That socket, or -1. */
int pms_proxy_socket(void);

/* Call between fork and exec. File capabilities end there by themselves. */
void pms_withhold_privilege(void);

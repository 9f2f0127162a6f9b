"""A program's behaviour on Sapphire Rapids, and the top-down percentages that follow from it."""
from x86_machines import ARCHITECTURAL_RATES, code

# Events in a microsecond, which is 1000 cycles of six slots.
RATES = {
    **ARCHITECTURAL_RATES,
    code(0x00, 0x04): 6000,  # slots
    code(0x00, 0x80): 1800,  # topdown-retiring
    code(0x00, 0x81): 600,  # topdown-bad-spec
    code(0x00, 0x82): 1200,  # topdown-fe-bound
    code(0x00, 0x83): 2400,  # topdown-be-bound
    code(0x00, 0x84): 300,  # topdown-heavy-ops
    code(0x00, 0x85): 480,  # topdown-br-mispredict
    code(0x00, 0x86): 720,  # topdown-fetch-lat
    code(0x00, 0x87): 1800,  # topdown-mem-bound
    code(0xad, 0x10): 60,  # INT_MISC.UOP_DROPPING
    code(0xcd, 0x01): 40,  # mem-loads
    code(0xcd, 0x02): 9,  # mem-stores
    code(0xa4, 0x01): 6000,  # TOPDOWN.SLOTS_P
    code(0xa4, 0x02): 2400,  # TOPDOWN.BACKEND_BOUND_SLOTS
    code(0x9c, 0x01): 1200,  # IDQ_BUBBLES.CORE
    code(0x9c, 0x01, cmask=6): 120,  # IDQ_BUBBLES.CYCLES_0_UOPS_DELIV.CORE
    code(0xc2, 0x01): 300,  # UOPS_RETIRED.HEAVY
    code(0xa4, 0x10): 1790,  # TOPDOWN.MEMORY_BOUND_SLOTS
    code(0xa4, 0x04): 590,  # TOPDOWN.BAD_SPEC_SLOTS
    code(0xa4, 0x08): 470,  # TOPDOWN.BR_MISPREDICT_SLOTS

    code(0xad, 0x80): 30,  # INT_MISC.CLEAR_RESTEER_CYCLES
    code(0xad, 0x40): 20,  # INT_MISC.UNKNOWN_BRANCH_CYCLES
    code(0x79, 0x08, cmask=1): 500,  # IDQ.DSB_CYCLES_ANY
    code(0x79, 0x08, cmask=6): 420,  # IDQ.DSB_CYCLES_OK
    code(0x79, 0x04, cmask=1): 200,  # IDQ.MITE_CYCLES_ANY
    code(0x79, 0x04, cmask=6): 140,  # IDQ.MITE_CYCLES_OK
    code(0x61, 0x02): 15,  # DSB2MITE_SWITCHES.PENALTY_CYCLES
    code(0x80, 0x04): 25,  # ICACHE_DATA.STALLS
    code(0x83, 0x04): 12,  # ICACHE_TAG.STALLS
    code(0x87, 0x01): 5,  # DECODE.LCP
    code(0xc2, 0x04, cmask=1, edge=1): 6,  # switches to the microcode sequencer
    code(0xc2, 0x02): 1800,  # UOPS_RETIRED.SLOTS
    code(0xae, 0x01): 2000,  # UOPS_ISSUED.ANY

    code(0xad, 0x01, cmask=1, edge=1): 16,  # INT_MISC.CLEARS_COUNT
    code(0xc3, 0x01, cmask=1, edge=1): 4,  # MACHINE_CLEARS.COUNT
    code(0xc3, 0x02): 1,  # MACHINE_CLEARS.MEMORY_ORDERING

    code(0xa6, 0x21, cmask=5): 400,  # EXE_ACTIVITY.BOUND_ON_LOADS
    code(0x47, 0x03, cmask=3): 340,  # MEMORY_ACTIVITY.STALLS_L1D_MISS
    code(0x47, 0x05, cmask=5): 300,  # MEMORY_ACTIVITY.STALLS_L2_MISS
    code(0x47, 0x09, cmask=9): 220,  # MEMORY_ACTIVITY.STALLS_L3_MISS
    code(0xa6, 0x40, cmask=2): 30,  # EXE_ACTIVITY.BOUND_ON_STORES
    code(0xb7, 0x02): 10,  # EXE.AMX_BUSY
    code(0xb0, 0x09, cmask=1): 40,  # ARITH.DIV_ACTIVE
    code(0xa3, 0x04, cmask=4): 600,  # CYCLE_ACTIVITY.STALLS_TOTAL
    code(0xa6, 0x80): 70,  # EXE_ACTIVITY.EXE_BOUND_0_PORTS
    code(0xa6, 0x02): 60,  # EXE_ACTIVITY.1_PORTS_UTIL
    code(0xa6, 0x0c): 100,  # two or three ports in use
    code(0xa5, 0x01): 80,  # RS.EMPTY for want of a resource
    code(0xa2, 0x02): 50,  # RESOURCE_STALLS.SCOREBOARD
    code(0xec, 0x20): 7,  # CPU_CLK_UNHALTED.C02

    code(0xc2, 0x04): 120,  # UOPS_RETIRED.MS
    code(0xb1, 0x01): 1800,  # UOPS_EXECUTED.THREAD
    code(0xb1, 0x10): 18,  # UOPS_EXECUTED.X87
    code(0xc7, 0x03): 36,  # FP_ARITH_INST_RETIRED.SCALAR
    code(0xcf, 0x03): 18,  # FP_ARITH_INST_RETIRED2.SCALAR
    code(0xc7, 0xfc): 27,  # FP_ARITH_INST_RETIRED.VECTOR
    code(0xcf, 0x1c): 9,  # FP_ARITH_INST_RETIRED2.VECTOR
    code(0xe7, 0x03): 10,  # INT_VEC_RETIRED.ADD_128
    code(0xe7, 0x10): 8,  # INT_VEC_RETIRED.VNNI_128
    code(0xe7, 0x0c): 9,  # INT_VEC_RETIRED.ADD_256
    code(0xe7, 0x80): 5,  # INT_VEC_RETIRED.MUL_256
    code(0xe7, 0x20): 4,  # INT_VEC_RETIRED.VNNI_256
    code(0xc0, 0x10): 180,  # INST_RETIRED.MACRO_FUSED
    code(0xe5, 0x03): 540,  # MEM_UOP_RETIRED.ANY
}

# The dropped micro-operations move 1% from the front end to bad speculation.
LEVEL_1 = {"tma_frontend_bound": 19, "tma_bad_speculation": 11, "tma_backend_bound": 40,
           "tma_retiring": 30}

LEVELS_1_AND_2 = {
    **LEVEL_1,
    "tma_fetch_latency": 11, "tma_fetch_bandwidth": 8,
    "tma_branch_mispredicts": 8, "tma_machine_clears": 3,
    "tma_memory_bound": 30, "tma_core_bound": 10,
    "tma_heavy_operations": 5, "tma_light_operations": 25,
}

LEVELS_1_TO_3 = {
    **LEVELS_1_AND_2,
    "tma_icache_misses": 2.5, "tma_itlb_misses": 1.2, "tma_branch_resteers": 5, "tma_lcp": 0.5,
    "tma_dsb_switches": 1.5, "tma_ms_switches": 2, "tma_mite": 3, "tma_dsb": 4,
    "tma_other_mispredicts": 2, "tma_other_nukes": 2.25,
    "tma_l1_bound": 6, "tma_l2_bound": 4, "tma_l3_bound": 8, "tma_dram_bound": 22,
    "tma_store_bound": 3, "tma_divider": 4, "tma_serializing_operation": 5.7, "tma_amx_busy": 1,
    "tma_ports_utilization": 11,
    "tma_fp_arith": 5.3, "tma_int_operations": 2, "tma_memory_operations": 7.5,
    "tma_fused_instructions": 2.5, "tma_non_fused_branches": 2.5, "tma_other_light_ops": 5.2,
    "tma_few_uops_instructions": 3, "tma_microcode_sequencer": 2,
}

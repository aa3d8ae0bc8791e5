"""Every work that a methods text cites, under the words by which it is cited."""

from collections.abc import Iterable

REFERENCES = {
    "Aalen and Johansen 1978": "Aalen OO, Johansen S (1978). An empirical transition matrix for "
    "non-homogeneous Markov chains based on censored observations. Scandinavian Journal of "
    "Statistics 5, 141-150.",
    "Aitchison 1982": "Aitchison J (1982). The statistical analysis of compositional data. Journal "
    "of the Royal Statistical Society B 44, 139-177.",
    "Akalin 2020": "Akalin A (2020). Computational Genomics with R. doi:10.1201/9780429084317",
    "Ang and Gillis 2019": "Ang A, Gillis N (2019). Accelerating nonnegative matrix factorization "
    "algorithms using extrapolation. Neural Computation 31, 417-439. doi:10.1162/neco_a_01157",
    "Anyaiwe et al. 2018": "Anyaiwe DEO et al. (2018). Computational convolution of SELDI data for "
    "the diagnosis of Alzheimer's disease. High-Throughput 7, 14. doi:10.3390/ht7020014",
    "Bates et al. 2015": "Bates D, Mächler M, Bolker B, Walker S (2015). Fitting linear "
    "mixed-effects models using lme4. Journal of Statistical Software 67(1), 1-48.",
    "Kuznetsova et al. 2017": "Kuznetsova A, Brockhoff PB, Christensen RHB (2017). lmerTest "
    "package: tests in linear mixed effects models. Journal of Statistical Software 82(13), 1-26.",
    "Huggins and Miller 2023": "Huggins JH, Miller JW (2023). Reproducible model selection using "
    "bagged posteriors. Bayesian Analysis 18, 79-104.",
    "Kelley et al. 2018": "Kelley KW, Nakao-Inoue H, Molofsky AV, Oldham MC (2018). Variation "
    "among intact tissue samples reveals the core transcriptional features of human CNS cell "
    "classes. Nature Neuroscience 21, 1171-1184.",
    "Langfelder et al. 2011": "Langfelder P, Luo R, Oldham MC, Horvath S (2011). Is my network "
    "module preserved and reproducible? PLoS Computational Biology 7, e1001057.",
    "McKenzie et al. 2018": "McKenzie AT et al. (2018). Brain cell type specific gene expression "
    "and co-expression network architectures. Scientific Reports 8, 8868.",
    "Viechtbauer 2010": "Viechtbauer W (2010). Conducting meta-analyses in R with the metafor "
    "package. Journal of Statistical Software 36(3), 1-48.",
    "Young et al. 2018": "Young AL et al. (2018). Uncovering the heterogeneity and temporal "
    "complexity of neurodegenerative diseases with Subtype and Stage Inference. Nature "
    "Communications 9, 4273.",
    "Bell and McCaffrey 2002": "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors "
    "for linear regression with multi-stage samples. Survey Methodology 28, 169-181.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289-300. doi:10.1111/j.2517-6161.1995.tb02031.x",
    "Besag and Clifford 1991": "Besag J, Clifford P (1991). Sequential Monte Carlo p-values. "
    "Biometrika 78, 301-304. doi:10.1093/biomet/78.2.301",
    "Johnson et al. 2007": "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in "
    "microarray expression data using empirical Bayes methods. Biostatistics 8, 118-127.",
    "Li and Li 2019": "Li F, Li F (2019). Propensity score weighting for causal inference with "
    "multiple treatments. Annals of Applied Statistics 13, 2389-2415.",
    "Brunner and Munzel 2000": "Brunner E, Munzel U (2000). The nonparametric Behrens-Fisher "
    "problem: asymptotic theory and a small-sample approximation. Biometrical Journal 42, 17-25.",
    "van Elteren 1960": "van Elteren PH (1960). On the combination of independent two sample tests "
    "of Wilcoxon. Bulletin of the International Statistical Institute 37, 351-361.",
    "Chen et al. 2022": "Chen AA et al. (2022). Mitigating site effects in covariance for machine "
    "learning in neuroimaging data. Human Brain Mapping 43, 1179-1195.",
    "Blondel et al. 2008": "Blondel VD, Guillaume JL, Lambiotte R, Lefebvre E (2008). Fast "
    "unfolding of communities in large networks. Journal of Statistical Mechanics, P10008. "
    "doi:10.1088/1742-5468/2008/10/P10008",
    "Breiman 2001": "Breiman L (2001). Random forests. Machine Learning 45, 5-32. "
    "doi:10.1023/A:1010933404324",
    "Brunet et al. 2004": "Brunet JP, Tamayo P, Golub TR, Mesirov JP (2004). Metagenes and "
    "molecular pattern discovery using matrix factorization. PNAS 101, 4164-4169. "
    "doi:10.1073/pnas.0308531101",
    "Cho et al. 2014": "Cho K et al. (2014). Learning phrase representations using RNN "
    "encoder-decoder for statistical machine translation. arXiv:1406.1078.",
    "Desikan et al. 2006": "Desikan RS et al. (2006). An automated labeling system for subdividing "
    "the human cerebral cortex on MRI scans into gyral based regions of interest. NeuroImage 31, "
    "968-980. doi:10.1016/j.neuroimage.2006.01.021",
    "Dieterle et al. 2006": "Dieterle F, Ross A, Schlotterbeck G, Senn H (2006). Probabilistic "
    "quotient normalization as robust method to account for dilution of complex biological "
    "mixtures. Application in 1H NMR metabonomics. Analytical Chemistry 78, 4281-4290. "
    "doi:10.1021/ac051632c",
    "Fischl et al. 1999": "Fischl B, Sereno MI, Tootell RBH, Dale AM (1999). High-resolution "
    "intersubject averaging and a coordinate system for the cortical surface. Human Brain Mapping "
    "8, 272-284.",
    "Freedman and Lane 1983": "Freedman D, Lane D (1983). A nonstochastic interpretation of "
    "reported significance levels. Journal of Business & Economic Statistics 1, 292-298. "
    "doi:10.1080/07350015.1983.10509354",
    "George and McCulloch 1993": "George EI, McCulloch RE (1993). Variable selection via Gibbs "
    "sampling. Journal of the American Statistical Association 88, 881-889. "
    "doi:10.1080/01621459.1993.10476353",
    "Graf et al. 1999": "Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and "
    "comparison of prognostic classification schemes for survival data. Statistics in Medicine 18, "
    "2529-2545.",
    "Heckman 1979": "Heckman JJ (1979). Sample selection bias as a specification error. "
    "Econometrica 47, 153-161.",
    "Hennig 2007": "Hennig C (2007). Cluster-wise assessment of cluster stability. Computational "
    "Statistics & Data Analysis 52, 258-271. doi:10.1016/j.csda.2006.11.025",
    "Himberg et al. 2004": "Himberg J, Hyvärinen A, Esposito F (2004). Validating the independent "
    "components of neuroimaging time series via clustering and visualization. NeuroImage 22, "
    "1214-1222. doi:10.1016/j.neuroimage.2004.03.027",
    "Horn 1965": "Horn JL (1965). A rationale and test for the number of factors in factor "
    "analysis. Psychometrika 30, 179-185. doi:10.1007/BF02289447",
    "Hyvärinen 1999": "Hyvärinen A (1999). Fast and robust fixed-point algorithms for independent "
    "component analysis. IEEE Transactions on Neural Networks 10, 626-634. doi:10.1109/72.761722",
    "Kim and Park 2007": "Kim H, Park H (2007). Sparse non-negative matrix factorizations via "
    "alternating non-negativity-constrained least squares for microarray data analysis. "
    "Bioinformatics 23, 1495-1502. doi:10.1093/bioinformatics/btm134",
    "Kong et al. 2011": "Kong W, Mou X, Hu X (2011). Exploring matrix factorization techniques for "
    "significant genes identification of Alzheimer's disease microarray gene expression data. BMC "
    "Bioinformatics 12(Suppl 5), S7. doi:10.1186/1471-2105-12-S5-S7",
    "Kong et al. 2023": "Kong W, Xu F, Wang S, Wei K, Wen G, Yu Y (2023). Application of "
    "orthogonal sparse joint non-negative matrix factorization based on connectivity in "
    "Alzheimer's disease research. Mathematical Biosciences and Engineering 20, 9923-9947. "
    "doi:10.3934/mbe.2023435",
    "Langsrud 2005": "Langsrud Ø (2005). Rotation tests. Statistics and Computing 15, 53-60. "
    "doi:10.1007/s11222-005-4789-5",
    "Lee et al. 2019": "Lee G, Nho K, Kang B, Sohn KA, Kim D (2019). Predicting Alzheimer's "
    "disease progression using multi-modal deep learning approach. Scientific Reports 9, 1952. "
    "doi:10.1038/s41598-018-37769-z",
    "Markello et al. 2021": "Markello RD et al. (2021). Standardizing workflows in imaging "
    "transcriptomics with the abagen toolbox. eLife 10, e72129. doi:10.7554/eLife.72129",
    "Pascual-Montano et al. 2006": "Pascual-Montano A, Carazo JM, Kochi K, Lehmann D, "
    "Pascual-Marqui RD (2006). Nonsmooth nonnegative matrix factorization (nsNMF). IEEE "
    "Transactions on Pattern Analysis and Machine Intelligence 28, 403-415.",
    "Piironen et al. 2020": "Piironen J, Paasiniemi M, Vehtari A (2020). Projective inference in "
    "high-dimensional problems: prediction and feature selection. Electronic Journal of Statistics "
    "14, 2155-2197. doi:10.1214/20-EJS1711",
    "Smyth 2004": "Smyth GK (2004). Linear models and empirical Bayes methods for assessing "
    "differential expression in microarray experiments. Statistical Applications in Genetics and "
    "Molecular Biology 3, Article 3. doi:10.2202/1544-6115.1027",
    "Svishcheva et al. 2012": "Svishcheva GR, Axenovich TI, Belonogova NM, van Duijn CM, Aulchenko "
    "YS (2012). Rapid variance components-based method for whole-genome association analysis. "
    "Nature Genetics 44, 1166-1170. doi:10.1038/ng.2410",
    "van Houwelingen 2007": "van Houwelingen HC (2007). Dynamic prediction by landmarking in event "
    "history analysis. Scandinavian Journal of Statistics 34, 70-85. "
    "doi:10.1111/j.1467-9469.2006.00529.x",
    "Vickers and Elkin 2006": "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel "
    "method for evaluating prediction models. Medical Decision Making 26, 565-574. "
    "doi:10.1177/0272989X06295361",
    "Westfall and Young 1993": "Westfall PH, Young SS (1993). Resampling-Based Multiple Testing: "
    "Examples and Methods for p-Value Adjustment. Wiley.",
    "Wigginton et al. 2005": "Wigginton JE, Cutler DJ, Abecasis GR (2005). A note on exact tests "
    "of Hardy-Weinberg equilibrium. American Journal of Human Genetics 76, 887-893. "
    "doi:10.1086/429864",
    "Wolbers et al. 2014": "Wolbers M, Blanche P, Koller MT, Witteman JC, Gerds TA (2014). "
    "Concordance for prognostic models with competing risks. Biostatistics 15, 526-539. "
    "doi:10.1093/biostatistics/kxt059",
    "Zou and Hastie 2005": "Zou H, Hastie T (2005). Regularization and variable selection via the "
    "elastic net. Journal of the Royal Statistical Society B 67, 301-320. "
    "doi:10.1111/j.1467-9868.2005.00503.x",
}


def cited(paragraphs: Iterable[str]) -> list[str]:
    """The full reference of each work that the paragraphs cite."""
    text = " ".join(paragraphs)
    return sorted((entry for key, entry in REFERENCES.items() if key in text), key=str.casefold)

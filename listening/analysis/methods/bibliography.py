"""The publications that a methods section can cite."""

# Bibliography entries, by their in-text citation.
BIBLIOGRAPHY = {
    "Armitage, McPherson and Rowe, 1969": "Armitage, P., McPherson, C. K. and Rowe, B. C. (1969). Repeated "
    "significance tests on accumulating data. Journal of the Royal Statistical Society, Series A, 132(2), 235–244.",
    "Bell and McCaffrey, 2002": "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear "
    "regression with multi-stage samples. Survey Methodology, 28(2), 169–181.",
    "Bradley and Terry, 1952": "Bradley, R. A. and Terry, M. E. (1952). Rank analysis of incomplete block designs: I. "
    "The method of paired comparisons. Biometrika, 39(3/4), 324–345.",
    "Cameron, Gelbach and Miller, 2011": "Cameron, A. C., Gelbach, J. B. and Miller, D. L. (2011). Robust inference "
    "with multiway clustering. Journal of Business and Economic Statistics, 29(2), 238–249.",
    "Dean and Pagano, 2015": "Dean, N. and Pagano, M. (2015). Evaluating confidence interval methods for binomial "
    "proportions in clustered surveys. Journal of Survey Statistics and Methodology, 3(4), 484–503.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics, 6(2), 65–70.",
    "Jennison and Turnbull, 1989": "Jennison, C. and Turnbull, B. W. (1989). Interim analyses: the repeated confidence "
    "interval approach (with discussion). Journal of the Royal Statistical Society, Series B, 51, 305–361.",
    "Maurer and Bretz, 2013": "Maurer, W. and Bretz, F. (2013). Multiple testing in group sequential trials using "
    "graphical approaches. Statistics in Biopharmaceutical Research, 5(4), 311–320.",
    "Milne et al., 2021": "Milne, A. E., Bianco, R., Poole, K. C., Zhao, S., Oxenham, A. J., Billig, A. J. and Chait, "
    "M. (2021). An online headphone screening test based on dichotic pitch. Behavior Research Methods, 53(4), "
    "1551–1562.",
    "Pocock, 1977": "Pocock, S. J. (1977). Group sequential methods in the design and analysis of clinical trials. "
    "Biometrika, 64(2), 191–199.",
    "Satterthwaite, 1946": "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance "
    "components. Biometrics Bulletin, 2(6), 110–114.",
    "Schuirmann, 1987": "Schuirmann, D. J. (1987). A comparison of the two one-sided tests procedure and the power "
    "approach for assessing the equivalence of average bioavailability. Journal of Pharmacokinetics and "
    "Biopharmaceutics, 15(6), 657–680.",
    "Spiegelhalter, Freedman and Blackburn, 1986": "Spiegelhalter, D. J., Freedman, L. S. and Blackburn, P. R. (1986). "
    "Monitoring clinical trials: conditional or predictive power? Controlled Clinical Trials, 7, 8–17.",
    "Wilcoxon, 1945": "Wilcoxon, F. (1945). Individual comparisons by ranking methods. Biometrics Bulletin, 1, 80–83.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. "
    "Journal of the American Statistical Association, 22, 209–212.",
}


def list_cited_references(text: str) -> list[str]:
    """Return the entries of `BIBLIOGRAPHY` that `text` cites."""
    return [reference for citation, reference in BIBLIOGRAPHY.items() if citation in text]
